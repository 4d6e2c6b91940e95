package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const keySize = 32

// ErrSecretLost says that an update must not be sent, since the values that it overwrites are not on record.
var ErrSecretLost = errors.New("the journal cannot keep the secret value that it would overwrite")

// CanKeepSecrets returns why the old secret values of an update would be lost; nil if they would be sealed in the journal.
// Once it has said yes, Announce fails with ErrSecretLost for an update whose values it cannot keep after all.
func (s *Store) CanKeepSecrets() (err error) {
	defer func() { s.promised.CompareAndSwap(false, err == nil) }()
	if err := s.failure.Load(); err != nil {
		return fmt.Errorf("the journal cannot be written: %w", *err)
	}
	s.probed.Do(func() { s.probeErr = s.CheckWritable() })
	if s.probeErr != nil {
		return fmt.Errorf("the journal cannot be written: %w", s.probeErr)
	}
	if s.KeepSecrets {
		return nil
	}
	_, err = s.key(true)
	return err
}

// keyPath is never in the journal's directory, so that a copy of that opens nothing.
func (s *Store) keyPath() string {
	// Without a working directory, the journal's own files cannot be reached either.
	dir, _ := filepath.Abs(s.Dir)
	if s.KeyFile == "" || filepath.Dir(s.KeyFile) == dir {
		return dir + ".key"
	}
	return s.KeyFile
}

// key returns the content of the key file, and with create makes one if there is none.
func (s *Store) key(create bool) ([]byte, error) {
	s.keyMu.Lock()
	defer s.keyMu.Unlock()
	if s.keyData != nil {
		return s.keyData, nil
	} else if s.Dir == "" {
		return nil, errNoDir
	}
	key, err := os.ReadFile(s.keyPath())
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = createKey(s.keyPath()); err == nil {
			key, err = os.ReadFile(s.keyPath())
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the journal's key is not available: %w", err)
	case len(key) != keySize:
		return nil, fmt.Errorf("the journal's key %s is damaged; remove it to get a new one", s.keyPath())
	}
	s.keyData = key
	return key, nil
}

// createKey links a finished file into place. Of two processes the first wins, and neither reads half a key.
func createKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	key := make([]byte, keySize)
	rand.Read(key)
	_, err = file.Write(key)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
