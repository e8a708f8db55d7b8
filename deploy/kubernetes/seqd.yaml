# Three nodes on a store that runs elsewhere, for Kubernetes 1.30 or later.
# docs/operations.md says how to create the Secret and the store first.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: seqd
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: seqd}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # A node is ready before it has taken over its share of the groups, and before they have standbys.
  minReadySeconds: 15
  template:
    metadata:
      labels: {app.kubernetes.io/name: seqd}
    spec:
      # Above the preStop sleep plus the drain time.
      terminationGracePeriodSeconds: 30
      # Otherwise Services put variables such as SEQD_PORT among those in which seqd looks for flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: seqd}
      containers:
        - name: seqd
          image: registry.example.com/seqd:VERSION
          args: [serve, --log-format=json]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # Not a DNS name, which caches would lead to the previous pod after a restart.
            # On IPv6, write "[$(POD_IP)]:7400".
            - name: SEQD_ADVERTISE
              value: $(POD_IP):7400
            - name: SEQD_DRAIN_TIMEOUT
              value: 20s
            # The nodes serve on while the store is away, and write back what it loses. The price: if
            # every pod is lost at once, the new ones cannot tell that from a ride, and wait this long.
            - name: SEQD_RIDE_OUT
              value: 60s
            # A second pod has a copy of every counter, so a crash moves no ID. The copy is on another
            # machine if there is one. To survive the loss of a zone, put that in SEQD_ZONE instead.
            - name: SEQD_STANDBY
              value: "true"
            - name: SEQD_ZONE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # A pod keeps no disk, so there are never saved counters to wait for.
            - name: SEQD_COUNTERS_WAIT
              value: 0s
            - name: SEQD_STORE
              valueFrom: {secretKeyRef: {name: seqd, key: store}}
            - name: SEQD_READ_TOKEN
              valueFrom: {secretKeyRef: {name: seqd, key: read-token}}
            - name: SEQD_WRITE_TOKEN
              valueFrom: {secretKeyRef: {name: seqd, key: write-token}}
            - name: SEQD_ADMIN_TOKEN
              valueFrom: {secretKeyRef: {name: seqd, key: admin-token}}
          ports:
            - {name: grpc, containerPort: 7400}
            - {name: http, containerPort: 7401}
            - {name: resp, containerPort: 7402}
          # Neither probe asks the store. A pod that waits for SEQD_RIDE_OUT is live but not ready, so do
          # not restart on /readyz: that would begin the wait again.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # A node can drain faster than the Service stops sending it connections.
            preStop:
              sleep: {seconds: 5}
          # Counters and their copies may take half of the memory limit. There is no CPU limit, because
          # throttling would delay lease renewals.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        # A stopping node hands its counters to its peers, so it needs no lasting disk.
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: seqd
spec:
  selector: {app.kubernetes.io/name: seqd}
  ports:
    - {name: grpc, port: 7400, targetPort: grpc}
    - {name: http, port: 7401, targetPort: http}
    - {name: resp, port: 7402, targetPort: resp}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: seqd
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: seqd}
