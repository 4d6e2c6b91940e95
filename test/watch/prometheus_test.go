package watch_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/testenv"
)

var alertRules = filepath.Join(testenv.Root(), "deploy", "monitor", "alerts.yaml")

func needProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		testenv.SkipUnlessCI(t, name+" is not on PATH")
	}
	return path
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool := needProgram(t, "promtool")
	for _, args := range [][]string{{"check", "rules", alertRules}, {"test", "rules", "testdata/alerts_test.yaml"}} {
		if output, err := exec.Command(promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// A scraper is a real Prometheus with our alert rules, by its address.
type scraper string

// startPrometheus takes the fields of a scrape config. Its alerts fire at once, and TestAlertRules checks their delays.
func startPrometheus(t *testing.T, scrape string) scraper {
	t.Helper()
	dir, address := t.TempDir(), freeAddress(t)
	writeFile(t, filepath.Join(dir, "alerts.yaml"), regexp.MustCompile(`(?m)^ *for: .*\n`).ReplaceAllString(testenv.ReadFile(t, alertRules), ""))
	writeFile(t, filepath.Join(dir, "prometheus.yml"),
		"{global: {scrape_interval: 2s, evaluation_interval: 1s}, rule_files: [alerts.yaml], scrape_configs: [{job_name: monitor, "+scrape+"}]}")
	cmd := exec.CommandContext(t.Context(), needProgram(t, "prometheus"),
		"--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path="+dir, "--web.listen-address="+address, "--log.level=error")
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return scraper(address)
}

// query returns the labels of each series.
func (s scraper) query(expression string) ([]map[string]string, error) {
	response, err := http.Get("http://" + string(s) + "/api/v1/query?query=" + url.QueryEscape(expression))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	var series []map[string]string
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series, unless(answer.Error == "", answer.Error)
}

// awaitAlerts waits until just these alerts fire, each given as "ALERT NAME WRITER", with a monitor that has checked its cluster.
func (s scraper) awaitAlerts(t *testing.T, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if states, err := s.query(`usercluster_cluster_state{state!="Pending"}`); len(states) == 0 {
			return fmt.Errorf("the monitor has not been scraped after a first pass: %w", err)
		}
		alerts, err := s.query(`ALERTS{alertstate="firing"}`)
		if err != nil {
			return err
		}
		var got []string
		for _, labels := range alerts {
			got = append(got, strings.Join([]string{labels["alertname"], labels["name"], labels["writer"]}, " "))
		}
		slices.Sort(got)
		return unless(slices.Equal(got, want), fmt.Sprintf("want the alerts %q, got %v", want, alerts))
	})
}

// wantDashboardData expects an answer to each query of the dashboard, and data for all panels but the empty ones.
func (s scraper) wantDashboardData(t *testing.T, empty ...string) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(testenv.ReadFile(t, filepath.Join(filepath.Dir(alertRules), "dashboard.json"))), &dashboard); err != nil || dashboard.Panels == nil {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	for _, panel := range dashboard.Panels {
		series, err := s.query(strings.ReplaceAll(panel.Targets[0].Expr, "$cluster", ".*"))
		if err != nil || (series == nil) != slices.Contains(empty, panel.Title) {
			t.Errorf("the panel %q shows %v: %v", panel.Title, series, err)
		}
	}
}
