"""Training samples: real photos, and composites whose alpha is exact."""
