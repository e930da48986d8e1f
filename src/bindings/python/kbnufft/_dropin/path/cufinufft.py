"""Under kbnufft.as_finufft this folder is on the path, and this module puts ours in its place."""

from kbnufft._dropin.toolkits import take_over

take_over("cufinufft")
