"""How a model is asked: the style, the demonstrations and the strategies."""
