# Alone in its commit, so that it gets the first free address. The next commit gives that address to a machine by number.
apiVersion: osgitops/v1
kind: FloatingIP
metadata: {name: moved}
---
apiVersion: osgitops/v1
kind: Network
metadata: {name: bare}
