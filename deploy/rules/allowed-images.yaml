# Servers boot only from the cloud's own images of these names.
#
# A reference has the image's name in Glance, also where a manifest gives an ID, a filter or a lookup. Anyone can upload an image
# with any name, and only an admin can make one public, so the rule asks for both. A Machine with a root volume has its image
# on that volume. A server that has another image already can still be resized and removed, but not made again.
- name: allowed-images
  when: >
    step.kind in ['Server', 'Volume'] && step.action in ['create', 'adopt', 'replace', 'rebuild']
    && resource.references.exists(r, r.kind == 'Image' && !(r.public && r.name in ['debian-12', 'ubuntu-24.04']))
  then: deny
  message: Use the cloud's debian-12 or ubuntu-24.04.

# What a volume holds is known only if it is made from an image. That of a Machine's rootVolume is, so it is no bootVolume here.
- name: unknown-boot-volumes
  when: >
    step.action in ['create', 'adopt', 'replace']
    && (step.kind == 'Machine' || step.kind == 'Server' && step.manifest.startsWith('Server/'))
    && has(resource.spec.bootVolume)
  then: hold
  message: Someone must check what this boot volume was made from.
