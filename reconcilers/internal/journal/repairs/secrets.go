package repairs

// SecretKeeper returns a function that says why a journal would lose the secret values
// that an update overwrites. It is no method, since the library exports the journal's.
func SecretKeeper(j *Journal) func() error { return j.store.CanKeepSecrets }

// KeepsSecrets reports whether a journal stores all secret values unsealed.
func KeepsSecrets(j *Journal) bool { return j.store.KeepSecrets }
