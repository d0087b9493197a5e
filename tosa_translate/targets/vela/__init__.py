"""What Vela and the Ethos-U NPUs take, get wrong and prefer."""
