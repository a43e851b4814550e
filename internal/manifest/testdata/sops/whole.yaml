#ENC[AES256_GCM,data:D5Vvt7qkGQJwPF+M1rveyzE=,iv:NGyqPppN/YnyhDtgbHlYArnfMEDTkQCcTMWeW+/6JDM=,tag:ZNOS5zNdps5WvcjubWVOIw==,type:comment]
apiVersion: ENC[AES256_GCM,data:6Nw=,iv:sjgJ16XgA6s1IqBmm9AbqcqLwAseXGjnjpCenvsGPQ8=,tag:9QAcrwU77Eewxwr61mhCnA==,type:str]
kind: ENC[AES256_GCM,data:yxRkKRvk,iv:CfLGOF0GVmhw7l5YdmdVMoGsAjyA+Wt5YSEj+wkSpKM=,tag:Qx0aBIwpLqqCubfLBVZkAQ==,type:str]
metadata:
    name: ENC[AES256_GCM,data:5PJj,iv:P0sNPm0FWCE8Gn3Gb6dJ+Yw9zNV66f6wuyLKLZkgva0=,tag:tKK+KQRDzzQwb+qRQirfzQ==,type:str] #ENC[AES256_GCM,data:lkWkhxkfQUKJLPEIt1JeTqYs,iv:dAqEdfsA/lWzKubkxLHR+l1boM/4N3IPzxT8DBh9Szw=,tag:BS7AA4yD/OPJTnd1VealuQ==,type:comment]
    labels:
        count: ENC[AES256_GCM,data:/aA=,iv:WZF8Jrr0u9K2yI9pc7WnHjjmOaQX6yTWz/6VfaEbC2g=,tag:ZFFc0PpZW7cyB/Bk1GJS0w==,type:int]
        since: ENC[AES256_GCM,data:PEznFXS+3lEEj/rIk7niFRJQCnM=,iv:/eYikbdwxXpaCjojMke+2Jh/l2sGfZw79hGZvF/VuK0=,tag:YV/PUwqq0rRw+/f0yGb70g==,type:time]
        empty: ""
        none: null
        ratio: ENC[AES256_GCM,data:sRRY,iv:OD4o/2RCyedi+91wWmGElK3sPWsruMRg5z7U4iG9gzg=,tag:seqcTW/WM/B6BFAQjeoVhg==,type:float]
        flag: ENC[AES256_GCM,data:GwZRGw==,iv:Fkux6M8EEyH8LYIK3MS4qsSaalf7dBReD5NsQlF8a10=,tag:ty2YcxwGAzIyiteDfjchHQ==,type:bool]
    annotations:
        !!merge <<:
            count: ENC[AES256_GCM,data:6IA=,iv:K8E6xmPpBj7hqrdAGxKP8UcFi8K/tRr+oqHAdV4exQc=,tag:vxdSYA8XTokwP1iMgfqjiQ==,type:int]
            since: ENC[AES256_GCM,data:nUznzGNGCiKu2YNi6t31DjD5NZs=,iv:FY4gjrTWOwa7kttJmEaP+6pH+Pu9zjvOvk8g+9d+zfc=,tag:FSNQWrbWskgr1/hP7+8+hA==,type:time]
            empty: ""
            none: null
            ratio: ENC[AES256_GCM,data:ea3I,iv:q7Y8i3YNr3JG6FuvW5bfiDNdB9fjnMNT2XhX6dPszKk=,tag:YPSns8vVzvtnok+EIFZxCw==,type:float]
            flag: ENC[AES256_GCM,data:Icu5dA==,iv:/48aLhTZnl6zzL0qt/dWKXVWK96GhxV7fNlX/RcZbQQ=,tag:qIifSK5lhCnsGs8AQjw8mA==,type:bool]
    finalizers:
        - ENC[AES256_GCM,data:x4PfMUMyFNMdKJeq2VKZj4qpliyv,iv:iFb3h/wVK6571fK46t4tcGtB+d3VpIoVYgodOdip0/c=,tag:fq+3ujqnQ6+qhYrjQJ50rw==,type:comment]
        - ENC[AES256_GCM,data:9p0XRA==,iv:zpDfGnW2Y+x5gMRNl32zyRD8xNrKXbJ/nxBay41glJw=,tag:ZTIJh3kgTKJakWK/1DVX8A==,type:str]
type: ENC[AES256_GCM,data:IkVw5hyj,iv:1Abc007VxRMkBbVFt3LpqBkceoeCvTd/ueREFrK3dB0=,tag:IeKMWw//DYb0bdz24gOLOQ==,type:str]
stringData:
    #ENC[AES256_GCM,data:ra8ISQ/dlCYhjMxrxxZp/ekW,iv:nC/PJEro4BsdOXvSRxU4Ie4AGHHMQ/5W0NgC2BWTODk=,tag:AELWSG6m8qqznMM8+EXM/Q==,type:comment]
    value: ENC[AES256_GCM,data:I1SloZsW9EvhCzY=,iv:Gfx5RkWOCwE3uCRxCta0YPet4V+7RntQU3Ya5Y0OVMw=,tag:+lD80hSDDr8zcH8SnUl/Ng==,type:str]
    number: ENC[AES256_GCM,data:5Uk=,iv:/sjhfrgQLXrAIVEJum/LvsNRYJHB8KbVBM2OLbbr+R8=,tag:Kk2B4GF531vQmzejcOCZMA==,type:int]
    flag: ENC[AES256_GCM,data:Mn8pVA==,iv:FJ9dvS3HN/cjNYcfGLNtCo6FoaAt/pWYLji63aMy2/w=,tag:RFLzZtC9eOCSeJkLgvxOOA==,type:bool]
    empty: ""
    note_unencrypted: hunter3
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBMYVVkSGhKWVpab3ZjYXFK
            NnhRSmlTcE96OWdmT1RHRTVybk1HQm51bGhjCjEyNVczOUN1dUduYk5adFpYbnM2
            U0xjdFMyUlBhWC9SV0dVQlh1TFRzSm8KLS0tIEc5UDMxbDh2aVNmUHVQV2dHeHJH
            eWIreWFRMXJCL2hLMzFvUTFycWRrV1kK1Sp5mrv7qx4DFOBWMpm0fHTRGaX+lJnc
            Vd8lLh89H7VfNV7Shua/wqD4CgUmE2qkGhxRv+FQ6oqlJx+597FXTA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    lastmodified: "2026-12-25T09:19:47Z"
    mac: ENC[AES256_GCM,data:QMWs32ilfmxu6jsjrXvz+HUHXOLyBswZaVzp+dLbP0fVwWRe+GDi+yWiuZVPKJrg3Q/1dKSXgUhoRhsIuNvWc2aS1t7iF3k24lcd0ssKLZwBIbT9+GtIZ1Kj70lzYeHvfHdTGLZQ5wkc9hif0LDRqHDexN2s/iLWzXw1cJa/308=,iv:h+ibJsXANC6zEBkG53wl84tWLDi64hy2FE7HMW4JimQ=,tag:k34v8cr7hi48h/tzLehZfA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
---
apiVersion: ENC[AES256_GCM,data:8f1nzKE0HMzqEnc=,iv:+XPAWteA1onr1CwFFnc/NYRAQJE8IgGRCeG42lQ2Mwc=,tag:E2VKnVIcsew6T+fXw73vHA==,type:str]
kind: ENC[AES256_GCM,data:3ayNziHz,iv:aJZsw9nnS29r6ZjPjCKHw/9rpLkYjot142HM7fKt2rc=,tag:Yyj3mrE15pmcupItTCOmmg==,type:str]
metadata:
    name: ENC[AES256_GCM,data:8xvC,iv:JrPE8fFcPaTZJZxJ8aEsPtHIBsbtcxp/OdAw7J055pI=,tag:qz9rj5hush8Vb504KouNrg==,type:str]
spec:
    data:
        value: ENC[AES256_GCM,data:6SwxXQ==,iv:rAsmnaes0xWcgyLI/grltmnwjUZj97jyivOwreYta/Q=,tag:4y3m+LfD01XUGKlQ5Qfr2A==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBMYVVkSGhKWVpab3ZjYXFK
            NnhRSmlTcE96OWdmT1RHRTVybk1HQm51bGhjCjEyNVczOUN1dUduYk5adFpYbnM2
            U0xjdFMyUlBhWC9SV0dVQlh1TFRzSm8KLS0tIEc5UDMxbDh2aVNmUHVQV2dHeHJH
            eWIreWFRMXJCL2hLMzFvUTFycWRrV1kK1Sp5mrv7qx4DFOBWMpm0fHTRGaX+lJnc
            Vd8lLh89H7VfNV7Shua/wqD4CgUmE2qkGhxRv+FQ6oqlJx+597FXTA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    lastmodified: "2026-12-25T09:19:47Z"
    mac: ENC[AES256_GCM,data:QMWs32ilfmxu6jsjrXvz+HUHXOLyBswZaVzp+dLbP0fVwWRe+GDi+yWiuZVPKJrg3Q/1dKSXgUhoRhsIuNvWc2aS1t7iF3k24lcd0ssKLZwBIbT9+GtIZ1Kj70lzYeHvfHdTGLZQ5wkc9hif0LDRqHDexN2s/iLWzXw1cJa/308=,iv:h+ibJsXANC6zEBkG53wl84tWLDi64hy2FE7HMW4JimQ=,tag:k34v8cr7hi48h/tzLehZfA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
