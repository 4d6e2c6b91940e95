package component

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"fmt"

	"golang.org/x/crypto/bcrypt"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
)

const (
	passwordHashKey   = "kubeadmin"
	sealedPasswordKey = "encrypted"
	passwordCost      = 12
	passwordBytes     = 32
)

// bootstrapPassword holds one password twice: hashed for OpenShift, and sealed
// for KKP under the start of the UID of the CA's Secret.
func bootstrapPassword(caUID string) *build.Object {
	// OpenShift ignores this Secret if it is much younger than the cluster.
	secret := build.Secret(kubeSystem, "kubeadmin").Whole(".data").Firm(".data").Irreplaceable()
	return secret.Adjust(func(body plan.Body, live *plan.Live, mint plan.Minter) error {
		seal, err := passwordSeal(caUID)
		if err != nil {
			return err
		}
		data := live.SecretData()
		password, err := seal.Open(nil, nil, data[sealedPasswordKey], nil)
		if err != nil || !isHashOf(data[passwordHashKey], password) {
			data, err = mint.Data([]string{passwordHashKey, sealedPasswordKey}, func() (map[string][]byte, error) {
				password := []byte(newPassword())
				hash, err := bcrypt.GenerateFromPassword(password, passwordCost)
				return map[string][]byte{passwordHashKey: hash, sealedPasswordKey: seal.Seal(nil, nil, password, nil)}, err
			})
		}
		body["data"] = plan.EncodeSecretData(data)
		return err
	})
}

// isHashOf passes over a hash of a higher cost than KKP's, which could take days to check.
func isHashOf(hash, password []byte) bool {
	cost, err := bcrypt.Cost(hash)
	return err == nil && cost <= passwordCost && bcrypt.CompareHashAndPassword(hash, password) == nil
}

func passwordSeal(caUID string) (cipher.AEAD, error) {
	block, err := aes.NewCipher([]byte(caUID[:min(len(caUID), aes.BlockSize)]))
	if err != nil {
		return nil, fmt.Errorf("making a key of the UID of the CA's Secret: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func newPassword() string {
	random := make([]byte, passwordBytes)
	_, _ = rand.Read(random) // it never fails
	return base64.RawURLEncoding.EncodeToString(random)
}
