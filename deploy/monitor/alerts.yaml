# A Prometheus rule file. No rule depends on the labels that your scrape adds.
groups:
- name: usercluster
  rules:
  - alert: UserclusterDrift
    expr: max by (cluster, group, kind, object_namespace, name, state, reconciler, source, writer) (usercluster_drift_since_timestamp_seconds)
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.kind }} {{ with $labels.object_namespace }}{{ . }}/{{ end }}{{ $labels.name }} is {{ $labels.state }}'
      description: 'Since {{ $value | humanizeTimestamp }}{{ with $labels.writer }}, written by {{ . }}{{ end }}. "kubectl usercluster diff" shows the fields.'
  - alert: UserclusterDangerousHandMadeObject
    expr: max by (cluster, group, kind, object_namespace, name, writer) (usercluster_hand_made_since_timestamp_seconds{danger="high"})
    labels: {severity: critical}
    annotations:
      summary: '{{ $labels.kind }} {{ with $labels.object_namespace }}{{ . }}/{{ end }}{{ $labels.name }} was made with {{ $labels.writer }}'
      description: It grants access, intercepts requests or has privileges on its node, and no source has it.
  - alert: UserclusterDangerousEdit
    expr: max by (cluster) (usercluster_warnings{id="DangerousEdit"}) > 0
    labels: {severity: critical}
    annotations:
      summary: A hand edit in {{ $labels.cluster }} grants access or privileges
      description: '"kubectl usercluster diff" names the object and the fields.'
  - alert: UserclusterUnchecked
    expr: max by (cluster, reconciler, what, reason) (usercluster_unchecked_info)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: '{{ or $labels.what $labels.reconciler $labels.cluster }} is not checked ({{ $labels.reason }})'
      description: Drift in it would go unseen. The monitor's log has the cause.
  - alert: UserclusterFindingsOmitted
    expr: max by (cluster, metric) (usercluster_omitted_series{metric="usercluster_drift_since_timestamp_seconds"}) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} more drifted objects have no alert of their own'
      description: '"kubectl usercluster diff" lists them all.'
  - alert: UserclusterPassStuck
    expr: time() - min by (cluster) (usercluster_pass_start_timestamp_seconds) > 15 * 60
    labels: {severity: warning}
    annotations:
      summary: The check of {{ $labels.cluster }} has not ended for 15 minutes
      description: New drift goes unseen meanwhile. Restart the monitor, and report it as a bug.
  - alert: UserclusterMonitorFaulty
    expr: max(usercluster_fleet_errors) > 0 or absent(usercluster_cluster_state)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The drift monitor is down, is not scraped, or cannot read its config file
      description: The other alerts cannot be relied on meanwhile.
