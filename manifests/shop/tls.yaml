apiVersion: osgitops/v2
kind: Secret
metadata:
    name: tls
spec:
    stringData:
        tls.crt: ENC[AES256_GCM,data:1MZFEKNmJHFbUleSBGhxN6lwLP3B1Pd1SdBoi1p8Pjb1kWgAq03/xBZ88/UZvA17Cn4QUzbUl0IWdbp5d5MLAgNoJd7Ywesr2OEcRe1OP3C0ocTL+pUPG/BXcAbQafYY0ApTWHJ3Pa79/aVQiOufrGniE72FylSVAWeyHRkKb51LP5MMODdv1gtA+Nx+nFvBHYvVqXz5gDAuN7PQEwBhcyLJ2JItCbro6xqPPdg4oXfEqVssimylW5gxrI6GnLplF8YlBGKVN3Ty069ik7fW+a/b7VjLRnfJ+6M5QddfyCUVJGT+TEArkuCaPwVhQZMHKGtAlzCVXxWGUShk7v/YLgaeScOwrsTLvnG90MTEwXlSHpCoi2XNxV5hebnEhEgl1p1aTa3ibbeLQ7ICxpdllL8rkwWyv9rvm1hvR4NCwz/mI4adN575Z4BcAMLmAb9Q7+Nh9jFxZOWic/N3TH40UEIn+6mT20EY7Feaf4kzv03bqKeLDDTh2Vil4u7/IsuTG+6p6WhXVDJmDgu9OFQ6+7WmCGPQczpgCLEKjqxR6CZd69viaLiqd59zzTWV4SUfmbdXD2ytMcnknjkMzRqXovFLp374Uol6WhBlHDdosr8wKetWfaCvaZYryXOD/JXBiLGibMZFFvnt1mfuVpfYUb8Zapd0hxx1ln31CbXgK/GynVzfBIhujXmxWT50KPIP9OwwxRoz4Sv/jQqyYcKTnlY1onj7RBkuC+M4h0W2QvLztfu54g4tA+1xhBPOzOF1JvgPKgUGVX6B1ur//mJabYii9YMMCX0BbLtkIjNdGwjF6TgwbLrNou3xei45ywG6bz2Z9r6v3E2hYkHztXBKdk4A2ZiGFRFp31RIr76qjWtguQigVH6iqBeNpMs9rx6ZAHcD2SBaow16A4F5kISMgCLA3ehOjR6SBHzy8+j7MljkU1SU7m4ioHmaaumYIBIbMsay0RoZONZ/,iv:A4C5ELDTEP8A0kCU8Q6qbJSDBLy1yzfD1EkWHo/WfhM=,tag:XWNHG9D8Rv7Dc3UNeZwrTA==,type:str]
        tls.key: ENC[AES256_GCM,data:FftS4hFBqJB0s+oQ+bpeuyQ6t/nIqkO/z9lbMRBxDJNnKWijhdAnNlHGweODRlM3m7Uqo6n7uJT2bZ+gBCN2fRr6OYc6rxCIR74PQsObkNG/KXvmhpQnIIEGAkMnHGxejn15rXwWOInOAo7oF1SDdGMgqbAP7giT2pFP727QBsbpwKfBNCwXJcp931Kt5M4qWaN9LvhTDR1s0aQwcylciXnl+MthVGk4ZLRfoWdKriAf4VfOGDAJLleLcAVzbMA6LBvpinKrfXTgvdrLyOGj+CrQhCDkAPMd9FQZPV3mteUfNgu3IS/3foAdYxIcHk5D3A==,iv:ThI6J5yZCy6W6QaTlHNXf5t7U1yd5dAfhYDojB87yvs=,tag:imvKgS/mTmVHb/qWlATUwA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBqODFWZXplVG1ra2g1OUxD
            MjFCc2hzWDYvNUp5N3hmZ0s5eTVIaUpyWERVCmRyTGV6VXM3NXcxRC9IbDdYNUc4
            bWFrcUorYzdOdVJqSnM4bGJqZkR4WFkKLS0tIHlqV21wdVFFZ3BkSVRKNHhiMUpJ
            eHZKSWg1d2tpQUZUTk5wK25hOGN2N1kKAXrRwYbxjFiDrqCUOUThfrjGT7jZoSTp
            MVC+YmTyXpib0jqXbB+YNZxFazpg8cIdEvDN5It/l/k+yGXwzcrZ8A==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1e0zyssz9207z8vvmfle6zgaehzf4j674l252t6dlnxypgvv8xf9sqrme57
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T18:31:49Z"
    mac: ENC[AES256_GCM,data:NqsENW6t2SZ3jNMQtEjBMM1YXa4jDa2RzOu1xFl1ZnfFaL6IOpI8CX7A/TTvI7IHrG80GCJQwUJCncezYDbNXMv9vTYSOfY8NbtrPluHjr3ouoyqP/UWV+zLLAMrrZLUUJTINIlhBuVZ6S/Q/PMw7TiJ4UynY0b8tdivRC48PHQ=,iv:4p/wDq5RRocPqlfsBGeolgs0MBtF5VMCAcniQmkYVsw=,tag:sMKSJueTPCkfxHt10iOjag==,type:str]
    version: 3.13.1
