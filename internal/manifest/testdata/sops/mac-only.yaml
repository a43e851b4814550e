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
    #ENC[AES256_GCM,data:KirdHxWCJ7aL71OAuMyaLIFB,iv:ADhxVJi8sSSYy+4HAOOjCRneskxf0SqLoEdjQ2kaAAg=,tag:s20IuLU1QHqfFGQnuA6PHA==,type:comment]
    value: ENC[AES256_GCM,data:r+le6BIgRcQ5dMQ=,iv:K3J+VX/FMnevxsT0sqhsaSXuHJm24PLWXr8az0sNToQ=,tag:4gQlGd4SVTXU4YBpLgxPqQ==,type:str]
    number: ENC[AES256_GCM,data:QkI=,iv:1jZ4Ebo7z4/oU1H5WBmeubAt3Z7PKfmAj0vPOi3RIOA=,tag:S4JoGtP4KKKQHeiZM9boog==,type:int]
    flag: ENC[AES256_GCM,data:eoijrg==,iv:KSoIn4PtDZ2dKi3lLGJQaLr9JKyMFVX4vUdD8Ti9sgg=,tag:NYYKqiva+G+YulWM4TnqJQ==,type:bool]
    empty: ""
    note_unencrypted: ENC[AES256_GCM,data:oJXVwI7tHg==,iv:hCLxifYoSURF+MhuuSNRAOCUXnHA3lXgkUkB7EUbP2E=,tag:Bzm5rJdboYm0U33RMh5I+g==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBsOXdMNkVsODN5ZWh1bm5o
            NVJZb3VwcXNLTVRMeG15enU4cTRXdFZSMGhFCnpKUGV4ZmhmMnBYdEtza2h5a2Zn
            R2VJa0pVQk5NeFBrZmh3MUkwRW9Qb1UKLS0tICtuZmg4TlBNMVBZeHY3WDNlMnh3
            ZjVBMDdNTW1KcnlxUlhCN3dmZ2djTUkK99/uv21nTr24uHVNwN7q/GpTzVS85Qm+
            m7iC3VwRSFGJdWTFaddRfFO2jWAglyoiN9bSAtVTshve6ciASlqavA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T09:19:47Z"
    mac: ENC[AES256_GCM,data:AWvQXE41lSrQk0bINOB43E6H8ypzG1Pwr/yEIisF0rkpAAcO1+9UU95e44Ogz1Ey2yEWyJILDtgk54kWZZMOm27FdcGdiGKViTqYabNOdtsVbyJNPpmusoVtw5b1cEBf020Pg8s9OqEkL/iU63H8t6U7tx0O5IIsHq8AFxenb8s=,iv:Qog86ys1YXblKsBu5oFQrql/n5Hl75etvg29HlHFSUs=,tag:anqLb+kuCKrriBaJQLDdkw==,type:str]
    mac_only_encrypted: true
    version: 3.13.1
---
apiVersion: osgitops/v1
kind: Secret
metadata:
    name: two
spec:
    data:
        value: ENC[AES256_GCM,data:ulqjeA==,iv:2htES7Nx3gwBUohSG2ubbV++ZRre+erQmsVhzRUMk5A=,tag:Z4iC4R0PWwQ9tEq3WJtECQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBsOXdMNkVsODN5ZWh1bm5o
            NVJZb3VwcXNLTVRMeG15enU4cTRXdFZSMGhFCnpKUGV4ZmhmMnBYdEtza2h5a2Zn
            R2VJa0pVQk5NeFBrZmh3MUkwRW9Qb1UKLS0tICtuZmg4TlBNMVBZeHY3WDNlMnh3
            ZjVBMDdNTW1KcnlxUlhCN3dmZ2djTUkK99/uv21nTr24uHVNwN7q/GpTzVS85Qm+
            m7iC3VwRSFGJdWTFaddRfFO2jWAglyoiN9bSAtVTshve6ciASlqavA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-25T09:19:47Z"
    mac: ENC[AES256_GCM,data:AWvQXE41lSrQk0bINOB43E6H8ypzG1Pwr/yEIisF0rkpAAcO1+9UU95e44Ogz1Ey2yEWyJILDtgk54kWZZMOm27FdcGdiGKViTqYabNOdtsVbyJNPpmusoVtw5b1cEBf020Pg8s9OqEkL/iU63H8t6U7tx0O5IIsHq8AFxenb8s=,iv:Qog86ys1YXblKsBu5oFQrql/n5Hl75etvg29HlHFSUs=,tag:anqLb+kuCKrriBaJQLDdkw==,type:str]
    mac_only_encrypted: true
    version: 3.13.1
