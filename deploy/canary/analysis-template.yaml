# For Argo Rollouts 1.8 or later. As a step of a canary, it asks aaa-eval every minute whether the canary is worse.
# "no_worse" goes on to the next step, "worse" aborts the rollout, and an hour of "undecided" pauses it for a person.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: aaa-no-worse
spec:
  args:
    # The service.version that each side reports. They go into a URL as they are, so write + as %2B.
    - name: stable
    - name: canary
    # Its service.name, as other services may have versions of the same name.
    - name: service
    - name: margin
      value: "0.02"
    # Such as http://aaa-store.evals.svc:4318. The controller asks, so the name needs its namespace.
    - name: url
    # The Helm chart makes this Secret. It must be in the rollout's namespace.
    - name: token
      valueFrom:
        secretKeyRef: { name: aaa, key: AAA_READ_TOKEN }
  metrics:
    - name: no-worse
      interval: 1m
      count: 60
      inconclusiveLimit: 59
      # The error rate holds over all looks, so one answer of either kind is enough.
      consecutiveSuccessLimit: 1
      failureLimit: 0
      # The answer is 400 until the canary's first run is stored.
      consecutiveErrorLimit: 10
      successCondition: result == "no_worse"
      failureCondition: result == "worse"
      provider:
        web:
          url: "{{args.url}}/api/compare?by=version&a={{args.stable}}&b={{args.canary}}&service={{args.service}}&margin={{args.margin}}"
          headers:
            - key: Authorization
              value: "Bearer {{args.token}}"
          jsonPath: "{$.verdict}"
          timeoutSeconds: 30
