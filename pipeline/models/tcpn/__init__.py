"""TCPN: Tag, Copy or Predict (Wang et al., IJCAI 2021)."""
