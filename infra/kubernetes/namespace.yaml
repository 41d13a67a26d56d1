apiVersion: v1
kind: Namespace
metadata:
  name: tcpn
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Annotate it to give Ray and Triton a cloud role in place of the `aws` secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tcpn
---
# Ray's and Prefect's traffic is not encrypted.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: own-namespace-only
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: {} }]
