package document

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errNotFinite = errors.New("JSON has no infinity or NaN: put the value in quotes")

// scalar reads a scalar by YAML 1.1, as kubectl does. The parser's own
// resolution is that of 1.2, where "yes" is a string.
func scalar(node *yaml.Node) (any, error) {
	if node.Style == 0 {
		return plainScalar(node.Value)
	}
	if node.Style&yaml.TaggedStyle == 0 {
		return node.Value, nil
	}
	value, err := plainScalar(node.Value)
	_, isBool := value.(bool)
	_, isInt := value.(int64)
	_, isFloat := value.(float64)
	fits, resolved := map[string]bool{"!!bool": isBool, "!!int": isInt, "!!float": isInt || isFloat, "!!null": value == nil}[node.Tag]
	switch {
	case node.Tag == "!!binary":
		if data, err := base64.StdEncoding.DecodeString(node.Value); err == nil {
			return string([]rune(string(data))), nil
		}
	case !resolved:
		return node.Value, nil
	case fits:
		return value, err
	}
	return nil, fmt.Errorf("the value is not a valid %s", node.Tag)
}

func plainScalar(text string) (any, error) {
	value, resolved := resolve(text)
	if !resolved {
		return text, nil
	}
	if err, ok := value.(error); ok {
		return nil, err
	}
	return value, nil
}

// resolve returns what a scalar without quotes means, unless that is its text.
func resolve(text string) (any, bool) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, true
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false, true
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return errNotFinite, true
	}
	if first := text[0]; first >= '0' && first <= '9' || first == '-' || first == '+' || first == '.' {
		return number(text)
	}
	return nil, false
}

func number(text string) (any, bool) {
	if text[0] != '.' {
		text = strings.ReplaceAll(text, "_", "")
	}
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return whole, true
	}
	if huge, err := strconv.ParseUint(text, 0, 64); err == nil {
		return float64(huge), true
	}
	// kubectl's parser allows a sign after this prefix.
	if digits, binary := strings.CutPrefix(text, "0b"); binary {
		whole, err := strconv.ParseInt(digits, 2, 64)
		return whole, err == nil
	}
	// Go would also accept hexadecimal fractions and "-inf".
	if strings.Trim(text, "0123456789+-._eE") != "" {
		return nil, false
	}
	fraction, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, false
	}
	// kubectl goes by way of JSON text, in which 1.0 is 1.
	if fraction == math.Trunc(fraction) {
		if whole, err := strconv.ParseInt(strconv.FormatFloat(fraction, 'f', -1, 64), 10, 64); err == nil {
			return whole, true
		}
	}
	return fraction, true
}

// keyName spells a scalar that is used as a key.
func keyName(key any) (string, bool) {
	switch key := key.(type) {
	case string:
		return key, true
	case bool:
		return strconv.FormatBool(key), true
	case int64:
		return strconv.FormatInt(key, 10), true
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), true
	default:
		return "", false
	}
}
