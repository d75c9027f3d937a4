"""What `scripts/docs` does to the notebooks before Quarto renders them. No part of the installed package."""
