repo:
  namespace: mpitally
  api: v2.0
