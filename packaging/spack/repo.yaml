repo:
  namespace: mpitally
