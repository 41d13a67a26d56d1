apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: prefect
spec:
  serviceName: prefect
  selector:
    matchLabels: { app: prefect }
  template:
    metadata:
      labels: { app: prefect }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would set PREFECT_* variables.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: prefect
          image: tcpn
          args: [prefect, server, start, --host, 0.0.0.0]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          env:
            - { name: PREFECT_HOME, value: /data }
            - { name: PREFECT_UI_API_URL, value: /api }
            - name: PREFECT_SERVER_API_AUTH_STRING
              valueFrom:
                secretKeyRef: { name: tcpn, key: prefect_login }
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 2Gi }
          readinessProbe:
            httpGet: { path: /api/health, port: 4200 }
          volumeMounts: [{ name: data, mountPath: /data }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: prefect
spec:
  selector: { app: prefect }
  ports: [{ name: http, port: 4200 }]
