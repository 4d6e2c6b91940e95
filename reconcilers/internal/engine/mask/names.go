package mask

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

func wordSet(words string) sets.Set[string] { return sets.New(strings.Fields(words)...) }

var (
	// credentialEndings end the last word of a credential's name, as in PGPASSWORD.
	credentialEndings = strings.Fields("password passwd passphrase token secret apikey privatekey secretkey accesskey accountkey masterkey licensekey pwd pw masterauth credential cred")
	// privateKeys come before "key" in the name of a key that is secret, unlike a topologyKey.
	privateKeys = wordSet("private priv secret access api signing encryption license licence master client auth app account session shared hmac admin jwt unseal aes fernet gossip csrf xsrf")
	// openKeys come before "key" in the name of one that looks random and is no secret.
	openKeys = wordSet("public pub site publishable host cache idempotency gpg")
	// ordinaryWords end in "pass", as requirepass does, and name no password.
	ordinaryWords = wordSet("bypass compass surpass overpass multipass askpass proxypass")
	// proxies come before "pass" in nginx's directives.
	proxies = wordSet("proxy fastcgi uwsgi scgi grpc")
	// variants may follow a credential's name without changing what it is, as in SECRET_KEY_BASE.
	variants = wordSet("value base b hash pem data string plain text old new previous current prod production staging dev test admin root")
	// secretObjects come before "secret" where the value is the name of a Secret, and sharedSecrets where it never is.
	secretObjects = wordSet("pull tls ssl cert certificate ca from")
	sharedSecrets = wordSet("client app api jwt shared signing cookie session hmac oauth consumer")
	switches      = wordSet("true false yes no on off none null nil ~ enabled disabled required optional auto 0 1")
	// secretMaps hold nothing but secret values, under keys of the user's choice. Charts make a Secret of them.
	secretMaps = wordSet("stringData secretData secretEnv secretEnvs secretEnvVars extraSecretEnvVars envRenderSecret secretValues secretFiles passwords")
)

// pointer finds a value that says where a credential is: a variable, a template, a placeholder or a file.
var pointer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\$\(.*\)|\$\{[\w.]+\}|\$[A-Z_]+|\{\{.*\}\}|<[a-z -]+>|(?:file:/*|\.{0,2})(?:/[a-z0-9._-]+){2,}|[{\[]|\{\}|\[\])$`)
})

// objectName finds the name of an object, perhaps with its namespace.
var objectName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9./-]*$`) })

// A secrecy is what the name of a variable, key or flag says of its value.
type secrecy int

const (
	// public includes the names that only mention a credential, such as secretName and TOKEN_TTL.
	public secrecy = iota
	// secretOrName is for a name such as "secret", which is a signing key to APISIX and the name of a Secret to Traefik.
	secretOrName
	// confidential is for a password, a token or a private key.
	confidential
)

// A nameTest reports whether a value is known to be the name of a Secret, or of a key in one.
type nameTest func(value string) bool

func noNames(string) bool { return false }

// isCredential takes the safe side: a value that might be either is a name only if isName says so.
func isCredential(name, value string, isName nameTest) bool {
	s := secrecyOf(name, value)
	return s == confidential || s == secretOrName && !isName(strings.TrimSpace(value))
}

func secrecyOf(name, value string) secrecy {
	previous, last := credentialWords(name)
	value = strings.TrimSpace(value)
	if last == "" {
		if isRandomKey(name, value) || isLogin(name, value) {
			return confidential
		}
		return public
	}
	if value == "" || switches.Has(strings.ToLower(value)) || pointer().MatchString(value) || isCount(last, value) {
		return public
	}
	isSecret := strings.TrimSuffix(last, "s") == "secret"
	// Charts call a Secret that the user brings existingSecret or existingPasswordSecret, and its key existingSecretKey.
	isExisting := sets.New(wordsOf(name)...).HasAll("existing", "secret")
	switch {
	case isExisting && last == "key" && len(validation.IsConfigMapKey(value)) == 0:
		return public
	case strings.TrimLeft(name, "-") == "secretKey":
		return secretOrName
	case !isSecret && !strings.Contains(last, "cred"), !objectName().MatchString(value):
		return confidential
	case isSecret && sharedSecrets.Has(previous):
		return confidential
	case isExisting, secretObjects.Has(previous):
		return public
	case name == strings.ToUpper(name):
		// A variable such as SECRET holds the value itself, whereas a field often holds a name.
		return confidential
	default:
		return secretOrName
	}
}

var count = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d{1,9}[kKM]?(?:$|[\s,;)])`) })

// isCount reports a number of things, such as maxTokens or the secrets of a ResourceQuota.
func isCount(last, value string) bool {
	return (last == "tokens" || last == "secrets") && count().MatchString(value)
}

var login = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.@$+-]+:[!-.0-~][!-~]*$`) })

// isLogin reports "user:password", plain or in base64 as Docker has it, under a name such as basicAuth.
// Other values there name a method.
func isLogin(name, value string) bool {
	if !hasEnding(name, "auth") || hasEnding(name, "oauth") {
		return false
	}
	decoded, _ := base64.StdEncoding.DecodeString(value)
	return login().MatchString(value) || login().Match(decoded)
}

var randomKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]*[[:alnum:]]{16}[\w-]*$`) })

// isRandomKey lets the value decide where the name cannot: a routing_key is
// a topic to RabbitMQ, and a credential to PagerDuty.
func isRandomKey(name, value string) bool {
	if !isKeyName(name) || !randomKey().MatchString(value) || !strings.ContainsAny(value, "0123456789") {
		return false
	}
	words := wordsOf(name)
	return len(words) > 1 && words[len(words)-1] == "key" && !openKeys.Has(words[len(words)-2])
}

func isKeyName(name string) bool { return hasEnding(name, "key") }

func hasEnding(name, ending string) bool {
	return strings.EqualFold(name[max(len(name)-len(ending), 0):], ending)
}

func isCredentialName(name string) bool {
	_, last := credentialWords(name)
	return last != ""
}

// credentialWords returns the last two words of a credential's name; none for any other name.
func credentialWords(name string) (previous, last string) {
	if !mentionsCredential(name) {
		return "", ""
	}
	words := wordsOf(name)
	for len(words) > 1 && variants.Has(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if last = words[len(words)-1]; len(words) > 1 {
		previous = words[len(words)-2]
	}
	ends := func(ending string) bool { return strings.HasSuffix(strings.TrimSuffix(last, "s"), ending) }
	// The secretKeys of a custom resource list the keys of a Secret.
	isKey := last == "key" || last == "keys" && previous != "secret"
	switch {
	case words[0] == "checksum", ordinaryWords.Has(last):
		return "", ""
	case strings.HasSuffix(last, "pass") && !proxies.Has(previous), isKey && privateKeys.Has(previous), slices.ContainsFunc(credentialEndings, ends):
		return previous, last
	default:
		return "", ""
	}
}

// mentionsCredential rules out nearly every name and text at little cost.
func mentionsCredential(text string) bool {
	for i := range len(text) {
		var stems []string
		switch text[i] {
		case 'p', 'P':
			stems = []string{"pass", "pw"}
		case 'c', 'C':
			stems = []string{"cred"}
		case 'm', 'M':
			stems = []string{"masterauth"}
		case 's', 'S':
			stems = []string{"secret"}
		case 't', 'T':
			stems = []string{"token"}
		case 'k', 'K':
			stems = []string{"key"}
		}
		for _, stem := range stems {
			if len(text)-i >= len(stem) && strings.EqualFold(text[i:i+len(stem)], stem) {
				return true
			}
		}
	}
	return false
}

// wordsOf splits a name such as DB_PASSWORD_2, db.password or myAPIKey into lower-case words.
func wordsOf(name string) (words []string) {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		isUpper := func(i int) bool { return i < len(part) && 'A' <= part[i] && part[i] <= 'Z' }
		start := 0
		for i := 1; i < len(part); i++ {
			endsAcronym := i+1 < len(part) && !isUpper(i+1)
			if isUpper(i) && (!isUpper(i-1) || endsAcronym) {
				words, start = append(words, strings.ToLower(part[start:i])), i
			}
		}
		words = append(words, strings.ToLower(part[start:]))
	}
	return words
}

var (
	// commonWords are all over other objects, so hiding them would hide much and give them away.
	commonWords = wordSet(`admin root user username password secret token key guest default test demo example app api web db data database main master
		primary public private local localhost http https tcp udp tls ssl json yaml text info debug warn warning error trace all any always never
		prod production dev development stage staging postgres postgresql mysql mariadb mongo mongodb redis rabbitmq kafka elastic grafana nginx git helm
		basic bearer opaque require disable system service server client`).Union(switches)
	// settings are the last words of the keys under which a Secret holds what is not secret.
	settings = wordSet(`user username login name namespace database db dbname schema host hostname server port region zone bucket type provider driver
		scheme protocol mode sslmode level env environment project org realm role tier`)
)

var commonNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^v?\d{1,5}(?:\.\d{1,3}){0,2}(?:ms|[smhd%]|[KMG]i?)?$`)
})

// maxCommonPIN is the length up to which a number is common even as a password.
const maxCommonPIN = 3

// isCommon reports whether a Secret's short value is a word or a number that other objects have by chance.
func (s secret) isCommon() bool {
	words := append([]string{""}, wordsOf(s.key)...)
	last := words[len(words)-1]
	isPassword := credentialKey().MatchString(s.key) || last == "pin"
	switch lower := strings.ToLower(s.value); {
	case len(s.value) < 2 || commonWords.Has(lower):
		return true
	case commonNumber().MatchString(s.value):
		return !isPassword || len(s.value) <= maxCommonPIN
	default:
		return settings.Has(last) && objectName().MatchString(lower)
	}
}
