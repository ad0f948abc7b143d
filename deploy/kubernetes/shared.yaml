apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tradewind
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: v1
kind: Service
metadata:
  name: tradewind
spec:
  selector: {app: tradewind, role: worker}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tradewind-workers
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: tradewind, role: worker}
