package helm

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// maxRecordSize bounds a record once it is unpacked. The server limits it to 1 MiB, but that can unpack to a thousand times as much.
const maxRecordSize = 64 << 20

var errNoGzip = errors.New("it is not valid gzip")

// A payload is a record as Helm stores it: JSON or gzipped JSON.
type payload struct {
	data []byte
	// size is that of the JSON, as gzip declares it.
	size int
}

// payloadOf takes the record out of a Secret or a ConfigMap, without unpacking it.
func payloadOf(stored *plan.Live) (payload, error) {
	encoded := []byte(stored.Text("data", "release"))
	if stored.GetKind() == plan.Secret.Name {
		encoded = stored.SecretData()["release"]
	}
	if len(encoded) == 0 {
		return payload{}, errors.New(`it has no key "release"`)
	}
	data, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return payload{}, errors.New("it is not valid base64")
	}
	p := payload{data, len(data)}
	if p.isPacked() {
		p.size, err = declaredSize(data)
	}
	return p, err
}

func (p payload) isPacked() bool { return bytes.HasPrefix(p.data, []byte{0x1f, 0x8b, 0x08}) }

// declaredSize reads the unpacked size from the last four bytes, where gzip has it.
func declaredSize(packed []byte) (int, error) {
	// maxRatio is the best that gzip can do.
	const trailer, maxRatio = 4, 1032
	if len(packed) < trailer {
		return 0, errNoGzip
	}
	switch size := int64(binary.LittleEndian.Uint32(packed[len(packed)-trailer:])); {
	case size > int64(len(packed))*maxRatio:
		return 0, errNoGzip
	case size > maxRecordSize:
		return 0, fmt.Errorf("it unpacks to more than the limit of %d MiB", maxRecordSize>>20)
	default:
		return int(size), nil
	}
}

// unpack returns the JSON, for which it grows the buffer. It reads no more than the declared size, so that a false one gains nothing.
func (p payload) unpack(buffer *[]byte) ([]byte, error) {
	if !p.isPacked() {
		return p.data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(p.data))
	if err != nil {
		return nil, errNoGzip
	}
	*buffer = slices.Grow(*buffer, p.size)
	data := (*buffer)[:p.size]
	if _, err := io.ReadFull(reader, data); err != nil {
		return nil, errNoGzip
	}
	// The checksum is verified only at the end.
	if _, err := io.CopyN(io.Discard, reader, 1); !errors.Is(err, io.EOF) {
		return nil, errNoGzip
	}
	return data, nil
}
