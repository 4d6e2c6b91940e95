# k9s plugins. Copy this file to $XDG_CONFIG_HOME/k9s/plugins/usercluster.yaml
# (~/.config/k9s/plugins/ on Linux).
#
# All three open the inspector, since k9s redraws as soon as a command ends.
plugins:
  usercluster-inspect:
    shortCut: Shift-Y
    description: Inspect drift
    # KKP's and Cluster API's Clusters, and Hive's ClusterDeployments.
    scopes: [clusters, clusterdeployments]
    command: kubectl
    args: [usercluster, inspect, --read-only, --context, $CONTEXT, $NAME]
  usercluster-repair:
    shortCut: Ctrl-Y
    description: Repair drift
    scopes: [clusters, clusterdeployments]
    command: kubectl
    # The inspector asks before it writes. k9s drops this entry when it is read-only.
    dangerous: true
    args: [usercluster, inspect, --context, $CONTEXT, $NAME]
  usercluster-fleet:
    shortCut: Shift-Y
    description: Inspect the fleet's drift
    scopes: [contexts]
    command: kubectl
    args: [usercluster, inspect, --read-only, --context, $NAME]
