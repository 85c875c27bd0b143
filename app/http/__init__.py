"""What all routes share: the gateway in front of them, request bodies and error replies."""
