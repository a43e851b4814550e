apiVersion: osgitops/v1
kind: Machine
metadata:
    name: web
spec:
    flavor: ENC[AES256_GCM,data:W9fMhfs=,iv:Jf5gazqu4htjHV3RcyKvZLYQk3ClBapJ6pVKHAr6/js=,tag:UlwOqNGVo1xweiWgiDi9yA==,type:str]
    image: ENC[AES256_GCM,data:05Sh1C6A,iv:cgtiuF7Num3T1QCAYd4b96QLOtUCljgMK6PmuyR2vLo=,tag:uvPlDR03U3MicvIFFUBSbA==,type:str]
    network:
        existing: ENC[AES256_GCM,data:a/2RtRVV,iv:rILNa5GVRxp+96AHpybLNY2R2NmqwuqvUFljSGm1fZU=,tag:J0lYXEz49ktH8HYj4I1v7Q==,type:str]
    userData: ENC[AES256_GCM,data:OTxA0pT81Q==,iv:F5n9Trdr/hsw/uWnCZy+kAlInLXJtjdZLk8y1Ml9Axo=,tag:WQNsWHmOKHqqaLyaRivXSQ==,type:str]
    tags:
        - ENC[AES256_GCM,data:rDWLxFGhKL2whzjPhhQ/ZM9cPlww,iv:Sk9XiyCqIkEZEHBuJLfEPEMIahbb2Vxp4zAMwXRAAuI=,tag:hrk9pZavHTpMGqI9B1N1NA==,type:comment]
        - ENC[AES256_GCM,data:ODbr,iv:KX6H05+qXPs77ja91gvSfcDDGZKHVvVynTsqvnUhizw=,tag:flMl6AOtQm/c0wl8mk9EoA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBVcjMvajROK2U4U3JEbHpi
            S0dRUWt0S2xhSmdLck1FOFFnUUNPNUE3anlBCkhuL2hmOHRsK25oaXdySVpYZG9I
            aTNUS3dwQ0ZMb1RSWFdVY3dERkJBb2sKLS0tIHFpY2V5aDZqZ3gzYTJ0a2RnZG8v
            WktRaFplUWdEb1JFTG15ZGtZY2tSVmcKKynebnXfZtih/RNYbbRUI6KCFuIENS9T
            EivvdeQOFsfwpyiiN4CDKBh19Wyf+aNeDPI5/O+ve287fgHj1lVy9w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    lastmodified: "2026-12-25T09:19:48Z"
    mac: ENC[AES256_GCM,data:Cnl5NSr36KIujWwxOUytYt4bzF1fq1eQtlNbTSC7URhJUDeiOIc7rf+Y7TTDlis/ee3DTLMG4UcCrwtFZeKonbAhXReyX6k1F22o1IG+341B4ZeEx+iQKJzJ6hrvJK0O4F428BFBfj/2/ZKanxitZ1yyxgiCRIuxiGmDChTx2f0=,iv:HcwqxFeH2YLWSHHklswy1JZwYGiPFJhM6wcOO0t5nCE=,tag:VArPvtbOCtQnO1GLPKGarA==,type:str]
    unencrypted_regex: ^(apiVersion|kind|metadata)$
    version: 3.13.1
