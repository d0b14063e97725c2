"""Front ends and augmentation."""
