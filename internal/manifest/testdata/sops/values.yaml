# A comment above.
apiVersion: v1
kind: Secret
metadata:
    name: one # A comment beside.
    labels:
        count: 12
        since: 2020-01-02T00:00:00Z
        empty: ""
        none: null
        ratio: 0.5
        flag: true
    annotations:
        !!merge <<:
            count: 12
            since: 2020-01-02T00:00:00Z
            empty: ""
            none: null
            ratio: 0.5
            flag: true
    finalizers:
        # A comment in a list.
        - keep
type: Opaque
stringData:
    #ENC[AES256_GCM,data:GZsOHw5ysbWbR/ef1xcz/0EF,iv:xQRlv6dvMfFoDruLJMLi/R7kKxRfW+VKN6OSvTIvD8I=,tag:4GnrW+Ye0hw8py6UEDezsw==,type:comment]
    value: ENC[AES256_GCM,data:YlC6Ob8Tw1LZxRc=,iv:0HlxCnLLww91zPYuqC4Bp/wkbUo6HIfzoCA3BD0ZhjM=,tag:xC9C2blelALjbghRrfmFww==,type:str]
    number: ENC[AES256_GCM,data:P5Q=,iv:skU9IxGXb/q7gTYsI0xr/09wMtB5HhQOKdeRjYo1WTU=,tag:Hvh1n3W2eiAlddTsHapZ3g==,type:int]
    flag: ENC[AES256_GCM,data:qr1Ozg==,iv:MpeZ2uCOjJPJ0rxeFBLxFzKrhyHFFJoHFNakU7ESZKs=,tag:miYvzlMnJO7svhylBrVpWw==,type:bool]
    empty: ""
    note_unencrypted: ENC[AES256_GCM,data:DF1iYc6eEA==,iv:Tl7PG9pgS4m5ABHSUItjJSY/mqyRC8gY1pZBMfsHzbk=,tag:i0hyI8J2ROETsPWNRKijMw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBEeFl2cHV2YXJiZmMzclJu
            eUV1WDVtRTJ2K2VHcTAzZk5PV05WMGIycFhnCkY2YktIalRhakJtVE9MVkpGQ2c5
            UmZld1hJUE5teVBZUmVmbGxyMFJ3UGcKLS0tIGZrdmg0S3RvSmo1UzZzT3FrdGNo
            WitSR0x3OTdBOU95UDZEWHlTc011ZDgKeJb6ZzMlVjTIt6a6Y1rIgCCL7b4FKDK0
            ZczTiqWckmOcWY6vPjSeHW6MBHsemZXVWCDSuf+otCPBp3O6nlyRGw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T09:19:47Z"
    mac: ENC[AES256_GCM,data:WfTv7raMeqSeAOdu33Qu0pqaL3bMI3w1WGaEfNZcUZf9UpjXmx5UNvZkvIpLXqBX3vsOEb5LNj7s8SRPmXTkGsTUPREpqlsb2xpRk1EyMawT4JWur3uxfvM/7YXl1NFenrvg8mCzfBPd6xRWrlOR2nvcTr3eo/eXY8rMHRS4OQo=,iv:NR4JM5y0oa9bT8QeKZdAkhD5PEfP8oya+koOIW7mVfs=,tag:mdyprXKFS0aVEbphJuzmhA==,type:str]
    version: 3.13.1
---
apiVersion: osgitops/v1
kind: Secret
metadata:
    name: two
spec:
    data:
        value: ENC[AES256_GCM,data:JVjMmg==,iv:62ztNVp+xinOa99VtE4sZe3a+Zz7gYRUMLou0bIECYI=,tag:77B4tMKRd5pfE3y+zc8KNw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBEeFl2cHV2YXJiZmMzclJu
            eUV1WDVtRTJ2K2VHcTAzZk5PV05WMGIycFhnCkY2YktIalRhakJtVE9MVkpGQ2c5
            UmZld1hJUE5teVBZUmVmbGxyMFJ3UGcKLS0tIGZrdmg0S3RvSmo1UzZzT3FrdGNo
            WitSR0x3OTdBOU95UDZEWHlTc011ZDgKeJb6ZzMlVjTIt6a6Y1rIgCCL7b4FKDK0
            ZczTiqWckmOcWY6vPjSeHW6MBHsemZXVWCDSuf+otCPBp3O6nlyRGw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T09:19:47Z"
    mac: ENC[AES256_GCM,data:WfTv7raMeqSeAOdu33Qu0pqaL3bMI3w1WGaEfNZcUZf9UpjXmx5UNvZkvIpLXqBX3vsOEb5LNj7s8SRPmXTkGsTUPREpqlsb2xpRk1EyMawT4JWur3uxfvM/7YXl1NFenrvg8mCzfBPd6xRWrlOR2nvcTr3eo/eXY8rMHRS4OQo=,iv:NR4JM5y0oa9bT8QeKZdAkhD5PEfP8oya+koOIW7mVfs=,tag:mdyprXKFS0aVEbphJuzmhA==,type:str]
    version: 3.13.1
