# What every environment has. Point --path at staging or production, not here.
resources:
  - network.yaml
  - web.yaml
