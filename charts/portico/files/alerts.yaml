# A Prometheus rule file. `namespace` is the scrape target's, and so tells installations apart.
groups:
  - name: portico
    rules:
      - alert: PorticoDown
        expr: absent(portico_leader)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No Portico replica is being scraped.
          description: Live routes keep working, but nothing is repaired and no certificate is renewed. Look at the pods.
      - alert: PorticoNoLeader
        expr: max by (namespace) (portico_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Portico replica leads.
          description: Nothing is being written. Look at the Lease "portico" in {{ $labels.namespace }}, and at the logs.
      - alert: PorticoWatchFailing
        expr: min by (namespace, kind) (portico_watch_healthy) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Portico cannot watch {{ $labels.kind }}.
          description: Changes to this kind go unseen. The log names the verb that failed; it is often missing from RBAC.
      - alert: PorticoReconcilesFailing
        expr: |
          sum by (namespace, controller) (rate(portico_reconciles_total{outcome="error"}[15m]))
            / sum by (namespace, controller) (rate(portico_reconciles_total[15m])) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of the passes of Portico's {{ $labels.controller }} controller fail.
          description: The log names the objects and the errors.
      - alert: PorticoQueueStuck
        expr: max by (namespace, controller) (min_over_time(portico_queue_depth[15m]) and ignoring (controller) portico_leader == 1) > 100
        labels: {severity: warning}
        annotations:
          summary: Portico's {{ $labels.controller }} controller has been behind for 15 minutes.
          description: Look at the API server's latency and at portico_reconcile_duration_seconds; consider a higher --concurrency.
      - alert: PorticoWritesNeverSettle
        expr: sum by (namespace, kind) (rate(portico_writes_total{outcome="updated"}[10m])) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Portico has updated {{ $labels.kind }} objects without pause for an hour.
          description: A quiet cluster costs no writes. Look for another controller that changes the same fields.
      - alert: PorticoExposuresNotReady
        expr: max by (namespace, reason) (portico_exposures{reason!="Ready"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} Exposures are not ready: {{ $labels.reason }}."
          description: '"portico status -A" lists them, with the field at fault and the remedy.'
      - alert: PorticoMigrationUnfinished
        expr: max by (namespace) (portico_migrations) > 0
        for: 7d
        labels: {severity: info}
        annotations:
          summary: Routes have been served through two APIs for a week.
          description: '"portico status -A --hosts --dns" says what is left. It ends when ingress-nginx is removed, or for an Exposure when retire.from lists the old API.'
      # Where the scrape target has a `namespace`, Prometheus calls the host's `exported_namespace`.
      - alert: PorticoPublishedHostHeld
        expr: max by (namespace, exported_namespace) (portico_hosts{phase="Held", published="true"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} published hosts in {{ or $labels.exported_namespace $labels.namespace }} are held."
          description: Their DNS may point at the Gateway, which does not do all that their Ingresses ask, and may refuse requests. "portico status -A --hosts --phase Held" has the cause and the remedy.
      - alert: PorticoCertificateExpiring
        expr: min by (namespace, kind) (portico_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: A certificate ({{ $labels.kind }}) expires in {{ $value | humanizeDuration }}.
          description: Renewal is failing, or a CA given with --ca-secret needs replacing. Lower the threshold if your lifetimes are under a month.
      - alert: PorticoMemberUnreachable
        expr: max by (namespace) (portico_members{state="unreachable"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} member clusters are unreachable."
          description: Their copies stay as they are. status.clusters of a placed Exposure says why.
  - name: portico-gate
    rules:
      - alert: PorticoGateDown
        expr: absent(portico_gate_keys > 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Portico's gate is being scraped with a key.
          description: Every request behind a moved login may be refused. Look at the gate's pods, and at the Secret portico-gate-keys.
      # Any client can make a request count as a loop. A real one fails its first request too, as bad_status.
      - alert: PorticoGateFailing
        expr: |
          sum by (namespace, outcome) (rate(portico_gate_requests_total{outcome!~"admitted|sign_in|refused|loop"}[5m]))
            / ignoring (outcome) group_left sum by (namespace) (rate(portico_gate_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Portico's gate fails over one request in twenty: {{ $labels.outcome }}."
          description: Those requests are refused. The gate's log names the cause and the auth service.
