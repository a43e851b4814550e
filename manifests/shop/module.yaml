# A web shop: a load balancer that ends TLS, web and API machines behind it, a database, a share and a place for backups.
#
#   when                                  this is replaced
#   the certificate changes               nothing: the listener is switched to the new one
#   the image changes                     the web and API machines, one of each group at a time; the database's server, once approved
#   credentialsExpire changes             the credential, then the database's server, once approved. The old credential works until then
#   restoreFrom is set                    the database's server, once approved. It gets a new volume from that snapshot, and the old volume stays
#   the Stack is renamed                  the credential, the web and API machines, and the database's server, once approved. Set renamedFrom and passwordSeed
#
# The groups have no antiAffinity, since a server group carries no marker and is left behind once the state file is lost. Add it if hosts matter more.
apiVersion: osgitops/v2
kind: Module
metadata: {name: shop}
spec:
  description: A web shop with TLS, DNS, a database, shared uploads and backups.
  params:
    domain: {type: string, description: "The shop's DNS zone, such as shop.example.org."}
    email: {type: string, description: Who looks after the zone.}
    certificate: {type: string, description: "The Secret with tls.crt and tls.key for the domain and for www in it."}
    cidr: {type: string}
    webReplicas: {type: integer, minimum: 1, default: 1}
    apiReplicas: {type: integer, minimum: 1, default: 1}
    databaseSize: {type: integer, minimum: 1, default: 1, description: In GiB.}
    uploadsSize: {type: integer, minimum: 1, default: 1, description: In GiB.}
    snapshots: {type: array, items: {type: string}, default: [], description: "A snapshot of the database's first volume is taken when its name is added."}
    restoreFrom: {type: string, default: "", description: One of snapshots.}
    credentialsExpire: {type: string, description: When the login for backups ends.}
    passwordSeed: {type: string, default: "", description: "To rename the Stack and keep the database's password, set it to the old name followed by -db."}
    externalNetwork: {type: string, default: public}
    flavor: {type: string, default: m1.tiny}
    databaseFlavor: {type: string, default: m1.small}
    image: {type: string, default: debian-12}

  resources:
    - kind: Router
      metadata:
        name: ${{ stack.name }}
      spec:
        externalNetwork: ${{ params.externalNetwork }}
    - kind: Network
      metadata:
        name: ${{ stack.name }}
    - kind: Subnet
      metadata:
        name: ${{ stack.name }}
      spec:
        network: ${{ stack.name }}
        cidr: ${{ params.cidr }}
        router: ${{ stack.name }}
    - kind: SecurityGroup
      metadata:
        name: ${{ stack.name }}-web
      spec:
        rules:
          - {protocol: tcp, ports: 8080, remoteIPPrefix: "${{ params.cidr }}"}
    - kind: SecurityGroup
      metadata:
        name: ${{ stack.name }}-api
      spec:
        rules:
          - {protocol: tcp, ports: 9000, remoteIPPrefix: "${{ params.cidr }}"}
    - kind: SecurityGroup
      metadata:
        name: ${{ stack.name }}-db
      spec:
        rules:
          - {protocol: tcp, ports: 5432, remoteGroup: "${{ stack.name }}-api"}

    - kind: LoadBalancer
      metadata:
        name: ${{ stack.name }}
      spec:
        subnet: ${{ stack.name }}
        floatingIP: true
        listeners:
          - port: 80
            protocol: HTTP
            redirect: https://www.${{ params.domain }}
          - port: 443
            protocol: TERMINATED_HTTPS
            certificate:
              secret: ${{ params.certificate }}
            insertHeaders: [X-Forwarded-For, X-Forwarded-Proto]
            routes:
              - {pathPrefix: /admin, reject: true}
              - pathPrefix: /api
                monitor: {type: HTTP, urlPath: /api/healthz}
                members: [{machineGroup: "${{ stack.name }}-api", port: 9000}]
            monitor: {type: HTTP, urlPath: /healthz}
            members: [{machineGroup: "${{ stack.name }}-web", port: 8080}]
    - kind: DNSZone
      metadata:
        name: ${{ stack.name }}
      spec:
        name: ${{ params.domain }}
        email: ${{ params.email }}
    - kind: DNSRecord
      metadata:
        name: ${{ stack.name }}-www
      spec:
        zone: ${{ stack.name }}
        name: www
        type: A
        ttl: 300
        records: ["${{ LoadBalancer[stack.name].floatingIP }}"]

    - kind: Share
      metadata:
        name: ${{ stack.name }}-uploads
      spec:
        size: ${{ params.uploadsSize }}
        # A back end that is outside the subnet sees its machines at the router's address.
        access:
          - to: ["${{ params.cidr }}", "${{ Router[stack.name].externalAddress }}"]
    - kind: MachineGroup
      metadata:
        name: ${{ stack.name }}-web
      spec:
        replicas: ${{ params.webReplicas }}
        template:
          flavor: ${{ params.flavor }}
          image: ${{ params.image }}
          subnet: ${{ stack.name }}
          securityGroups: ["${{ stack.name }}-web"]
          userData: {template: web.cloud-config}
    - kind: MachineGroup
      metadata:
        name: ${{ stack.name }}-api
      spec:
        replicas: ${{ params.apiReplicas }}
        template:
          flavor: ${{ params.flavor }}
          image: ${{ params.image }}
          subnet: ${{ stack.name }}
          securityGroups: ["${{ stack.name }}-api"]
          userData: {template: api.cloud-config}

    - kind: Secret
      metadata:
        name: ${{ stack.name }}-db
      spec:
        # While this is empty, the seed is the Secret's name, and osgitops refuses a renamedFrom that would change the password.
        seed: ${{ params.passwordSeed }}
        generate:
          password: {type: password}
    - kind: Volume
      metadata:
        name: ${{ stack.name }}-data
      spec:
        size: ${{ params.databaseSize }}
    - kind: VolumeSnapshot
      forEach: ${{ params.snapshots }}
      metadata:
        name: ${{ stack.name }}-${{ each.key }}
      spec:
        volume: ${{ stack.name }}-data
    - kind: Volume
      when: ${{ params.restoreFrom != '' }}
      metadata:
        name: ${{ stack.name }}-restored
      spec:
        size: ${{ params.databaseSize }}
        snapshot: ${{ stack.name }}-${{ params.restoreFrom }}
    - kind: Machine
      metadata:
        name: ${{ stack.name }}-db
      spec:
        flavor: ${{ params.databaseFlavor }}
        image: ${{ params.image }}
        subnet: ${{ stack.name }}
        securityGroups: ["${{ stack.name }}-db"]
        volumes:
          - volume: "${{ stack.name }}-${{ params.restoreFrom == '' ? 'data' : 'restored' }}"
        userData: {template: db.cloud-config}

    - kind: Container
      metadata:
        name: ${{ stack.name }}-backups
      spec:
        versioning: true
    - kind: ApplicationCredential
      metadata:
        name: ${{ stack.name }}-backups
      spec:
        roles: [member]
        expiresAt: ${{ params.credentialsExpire }}
        # It can add backups, and neither read nor delete one. What it overwrites is kept as an old version.
        accessRules:
          - {service: object-store, method: PUT, path: "/v1/*/${{ stack.name }}-backups/**"}

  outputs:
    url: https://${{ DNSRecord[stack.name + '-www'].host }}/
