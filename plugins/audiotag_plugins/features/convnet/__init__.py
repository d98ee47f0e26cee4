"""The `convnet` feature: our own network, and the published ones that `audiotag pull` converts."""
