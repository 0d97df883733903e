"""The immutable records that the layers exchange: Source, Chain and Scene."""
