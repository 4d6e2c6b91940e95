package list

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/property"
)

func TestCursorIsAlwaysVisible(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c, n := cursor{height: 1}, rapid.IntRange(0, 60)
		t.Repeat(map[string]func(*rapid.T){
			"move":   func(t *rapid.T) { c.move(n.Draw(t, "distance") - 30) },
			"follow": func(t *rapid.T) { c.follow(n.Draw(t, "index"), n.Draw(t, "rows")) },
			"resize": func(t *rapid.T) { c.resize(n.Draw(t, "height")) },
			"": func(t *rapid.T) {
				if c.offset < 0 || c.end()-c.offset != min(c.rows, c.height) || c.rows > 0 && (c.index < c.offset || c.index >= c.end()) {
					t.Fatalf("%+v", c)
				}
			},
		})
	})
}

func TestSelectedRowKeepsItsLine(t *testing.T) {
	c := cursor{index: 25, offset: 20, rows: 100, height: 10}
	if c.follow(60, 135); c.index != 60 || c.offset != 55 {
		t.Errorf("after 35 rows were inserted above: %+v", c)
	}
}
