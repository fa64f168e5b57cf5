"""Methods that adapt a frozen, pretrained encoder."""
