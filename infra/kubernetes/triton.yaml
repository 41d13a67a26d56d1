apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
spec:
  strategy: { type: Recreate } # A rolling update would need a spare GPU.
  progressDeadlineSeconds: 3600
  selector:
    matchLabels: { app: triton }
  template:
    metadata:
      labels: { app: triton }
    spec:
      serviceAccountName: tcpn
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      volumes: [{ name: tls, secret: { secretName: triton } }]
      containers:
        - name: triton
          image: tcpn-triton
          args: [serve-triton]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          envFrom:
            - configMapRef: { name: settings }
            - secretRef: { name: aws, optional: true }
          env:
            - { name: TCPN_TRITON_CA, value: /tls/tls.crt }
            - { name: TCPN_TRITON_CERT, value: /tls/tls.crt }
            - { name: TCPN_TRITON_CERT_KEY, value: /tls/tls.key }
          volumeMounts: [{ name: tls, mountPath: /tls, readOnly: true }]
          resources:
            requests: { cpu: "2", memory: 8Gi }
            limits: { memory: 8Gi, nvidia.com/gpu: "1" }
          # Each pod builds its own plans, so each is compared with the embedded model before it gets a request.
          startupProbe:
            exec:
              command: [sh, -c, 'exec tcpn triton check grpcs://127.0.0.1:8001 ${MODEL:+"--model=$MODEL"}']
            periodSeconds: 30
            timeoutSeconds: 600
            failureThreshold: 60
          readinessProbe:
            tcpSocket: { port: 8001 }
---
apiVersion: v1
kind: Service
metadata:
  name: triton
spec:
  selector: { app: triton }
  ports: [{ name: grpc, port: 8001 }]
