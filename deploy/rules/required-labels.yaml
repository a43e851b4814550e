# Whatever costs money says whose it is.
#
# The servers and volumes of a Machine, a MachineGroup or a Cluster have the labels of that manifest. What is there already needs
# them with its next change in Git. Its drift is still corrected, it is still repaired, and it can still be removed.
- name: required-labels
  when: >
    step.kind in ['Server', 'Volume', 'Share', 'LoadBalancer', 'FloatingIP']
    && !step.removes && !step.drift && !step.repair
    && !['team', 'environment'].all(label, label in resource.metadata.labels && resource.metadata.labels[label] != '')
  then: deny
  message: Give the manifest the labels team and environment, under metadata.labels.
