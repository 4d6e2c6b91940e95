package sandbox

func systems() []system {
	return []system{}
}
