"""Reference implementations in stock PyG, against which outputs, gradients and speed are compared."""
