apiVersion: apps/v1
kind: Deployment
metadata:
  name: tradewind-learner
spec:
  replicas: 1
  selector:
    matchLabels: {app: tradewind, role: learner}
  template:
    metadata:
      labels: {app: tradewind, role: learner}
    spec:
      # Or the Service would put its own TRADEWIND_PORT in the environment.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tradewind
          image: tradewind
          command: [tradewind, serve, --role, learner]
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - configMapRef: {name: tradewind}
          env:
            - name: TRADEWIND_API_KEY
              valueFrom:
                secretKeyRef: {name: tradewind, key: api-key}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: TRADEWIND_ADVERTISE
              value: http://$(POD_IP):8000
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 8
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: tradewind}
        - name: secrets
          secret: {secretName: tradewind}
