# herdgate as a sidecar: the Service sends clients to it, and it calls the API in the same pod.
# Name your two images, and create the Secret first:
#   kubectl create secret generic herdgate --from-file=admin-token --from-file=redis-url
apiVersion: v1
kind: ConfigMap
metadata:
  name: herdgate
data:
  herdgate.yaml: |
    origin: http://127.0.0.1:3000
    redis:
      namespace: api
    admin:
      token_file: /run/secrets/herdgate/admin-token
    # The networks of your ingress, whose X-Forwarded-* headers are trusted.
    trusted_proxies: []
    # The pod's address takes a few seconds to leave every node's routing.
    drain_delay: 5s
    drain_timeout: 10s
    log:
      format: json
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 3
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: api
          image: your-api:1.0
          readinessProbe:
            tcpSocket: {port: 3000}
          # Both containers get the stop signal at the same time, and the API must outlast herdgate's drain.
          lifecycle:
            preStop:
              sleep: {seconds: 17}
        - name: herdgate
          image: herdgate:0.1.0
          env:
            - {name: HERDGATE_LISTEN, value: ":8080"}
            - {name: HERDGATE_ADMIN, value: ":9180"}
            - name: HERDGATE_REDIS
              valueFrom:
                secretKeyRef: {name: herdgate, key: redis-url}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9180}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
          # These give two threads and a cache of 256 MiB.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: settings, mountPath: /etc/herdgate, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/herdgate, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: herdgate}
        - name: secrets
          secret: {secretName: herdgate}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: api}
  ports:
    - {name: http, port: 80, targetPort: http}
