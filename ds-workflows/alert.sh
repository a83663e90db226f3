#!/bin/sh
# For DolphinScheduler's script alert, whose path has to end in .sh. Its user params are more of notify's flags.
export DWTASKS_PROJECT="${DWTASKS_PROJECT:-$(dirname "$0")/../dwtasks.yaml}"
exec notify "$@"
