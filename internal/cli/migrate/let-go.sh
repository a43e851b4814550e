#!/bin/sh
# Makes Heat forget a stack, and keep all its objects. `osgitops export --from-heat` wrote it. It is safe to run again.
# It takes a token from OS_TOKEN, or else from the openstack command. For a private CA, set CURL_CA_BUNDLE.
#
# It calls Heat's API, because `openstack stack update` would read nested templates from this machine's disk, where they may differ.
# shellcheck disable=SC2154 # heat is set below the functions.
set -eu

token=${OS_TOKEN:-$(openstack token issue -f value -c id)}

fail() {
  echo "let-go.sh: $*" >&2
  exit 1
}

# call METHOD PATH [OPTION...] keeps the token off the command line.
call() {
  method=$1 path=$2
  shift 2
  curl --silent --show-error --fail --globoff --request "$method" --header 'Content-Type: application/json' \
    --header @/dev/fd/3 "$@" "$heat/$path" 3<<END
X-Auth-Token: $token
END
}

# settle STACK waits until Heat has finished with it, and sets status.
settle() {
  while
    reply=$(call GET "$1?resolve_outputs=false") || fail "cannot read $1"
    status=$(printf %s "$reply" | jq -r .stack.stack_status)
    [ "${status%_IN_PROGRESS}" != "$status" ]
  do sleep 1; done
}

# is_retained STACK says whether its last update has given every resource the policy, and sets status and template.
is_retained() {
  settle "$1"
  [ "$status" != DELETE_COMPLETE ] || return 0
  template=$(call GET "$1/template") || fail "cannot read the template of $1"
  [ "$status" = UPDATE_COMPLETE ] && printf %s "$template" |
    jq -e 'all(.resources[]?; .deletion_policy == "Retain") and all(.Resources[]?; .DeletionPolicy == "Retain")' >/dev/null
}

# retain STACK updates it with its own template, plus the policy. Heat is told to fail rather than replace a resource, at any depth.
retain() {
  if is_retained "$1"; then return; fi
  case $status in
    SUSPEND_COMPLETE | *_FAILED) fail "$1 is $status; mend it, and export again" ;;
  esac
  echo "retaining the resources of $1"
  request=$(printf %s "$template" | jq '{
    template: (if .resources then .resources[].deletion_policy = "Retain" elif .Resources then .Resources[].DeletionPolicy = "Retain" else . end),
    environment: {resource_registry: {resources: (reduce range(8) as $depth ({}; {"*": (. + {restricted_actions: "replace"})}))}}
  }')
  printf %s "$request" | call PATCH "$1" --data-binary @- >/dev/null
  is_retained "$1" || fail "the update of $1 ended as $status; see: openstack stack failures list ${1##*/}"
}

# forget STACK deletes it, if that deletes nothing else.
forget() {
  is_retained "$1" || fail "$1 has changed, and is not deleted; run this again"
  if [ "$status" = DELETE_COMPLETE ]; then return; fi
  echo "deleting $1"
  call DELETE "$1" >/dev/null
  until [ "${status#DELETE_}" != "$status" ]; do
    sleep 1
    settle "$1"
  done
  [ "$status" = DELETE_COMPLETE ] || fail "the deletion of $1 ended as $status; see: openstack stack failures list ${1##*/}"
}
