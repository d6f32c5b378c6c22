repo:
  namespace: h5sift
  api: v2.0
