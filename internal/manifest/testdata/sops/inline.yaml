apiVersion: osgitops/v1
kind: Machine
metadata:
    name: web
spec:
    flavor: small
    image: debian
    network:
        existing: shared
    userData: ENC[AES256_GCM,data:1ym0bNkVZQ==,iv:FtrNqruZ+7QVOFBSyUIDy/8UunErsfcHySjdd8v5ySE=,tag:ddDQ+zjJMIxHbp8b4lGr+A==,type:str]
    tags:
        # A comment in a list.
        - web
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBpcVVtUk4rWG53N1c0eS9E
            NTFZWHdDWUxyV1kvVzU1M1hzbks3ZnkvQlQ0CkV0YlV6cWFJa2pPYWRxZVNjTUJV
            OGt6eHQxNmtZM0MyYm5XWC9QT2NBL2sKLS0tIEF1L2R3TkdmSkdRSElIQjl3VExi
            RUVWTVVDcHYzNmo2SmFGeFJ4SXNrelEKKcQ+L/1Bk0tQ0lMOZAHTkeoIC0bX1XHf
            fqPFZhxp/ndR2I3WyMPu4Q0I4hYZY18NkN4p6kIOknSF8GtO+t/KeQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1mtz5x4s77wh220p997ggkytxja70wllvk2yq04gasagqpls2zpusxk8m8x
    encrypted_regex: ^userData$
    lastmodified: "2026-12-25T09:19:47Z"
    mac: ENC[AES256_GCM,data:AhTKTI+8S+/UFolHVPIRxRNot2Rx52AFdqT0fp7i77u45ubTUAHdUCG/75d8xWpFYdRjppnlKsIItGp33LsLGoep+09Sq3i0FTNMPOY2MevJJhISniGEl6oU2wVr5zkCxiBJdXzJ9wKykC0q7jejhv/XX5nlY9Cme8mrLBfu0YE=,iv:5zceplMYxclHsNISgiJoCOqK+bMMlHAAEUY1jDSMF8A=,tag:6xniW64mZTY5399V5sUrog==,type:str]
    version: 3.13.1
