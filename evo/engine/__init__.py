"""The one evolutionary loop, generic over the genome."""
