validate:
  image: buildpack-deps:stable-curl
  script: sh .ci/validate
