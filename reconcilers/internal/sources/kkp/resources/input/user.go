package input

import (
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

// readUser makes its few reads at once, since the engine waits for them.
func (c *Cluster) readUser(ctx context.Context, read plan.Reader) error {
	var reads parallel.ErrGroup
	user := read.On(plan.User)
	c.Peek = func(kind plan.Kind, namespace, name string) (*plan.Live, error) {
		return user.Get(ctx, kind, namespace, name)
	}
	c.listInhabitants(ctx, user)
	if c.Monitoring {
		learn(&reads, &c.ScrapeJobs, func() ([]string, error) {
			configMaps, err := user.List(ctx, plan.Query{Kind: plan.ConfigMap, Namespace: MLANamespace})
			return scrapeJobs(configMaps, c.ScrapePrefix), err
		})
	}
	if c.TunnelingAgentIP != "" && !c.OpenShift {
		learn(&reads, &c.Envoy, func() (Envoy, error) { return readEnvoy(ctx, read) })
	}
	if c.MayAccelerate() && !c.AcceleratorQuota && !c.OpenShift {
		learn(&reads, &c.Accelerated, func() (bool, error) {
			return anyExists(ctx, read,
				plan.MutatingWebhookConfiguration.On(plan.User, "", AcceleratorWebhook),
				plan.ValidatingWebhookConfiguration.On(plan.User, "", AcceleratorWebhook))
		})
	}
	if c.OpenShift {
		c.probeOpenShift(ctx, read)
	}
	return reads.Wait()
}

func readEnvoy(ctx context.Context, read plan.Reader) (Envoy, error) {
	agentRef := plan.DaemonSet.On(plan.User, metav1.NamespaceSystem, EnvoyAgent)
	read.Prefetch(ctx, agentRef)
	configMap, err := read.Get(ctx, EnvoyConfigMap)
	if err != nil {
		return Envoy{}, err
	}
	agent, err := read.Get(ctx, agentRef)
	return Envoy{ConfigMap: configMap, Checksum: agent.Text("spec", "template", "metadata", "annotations", EnvoyChecksum)}, err
}

func learn[T any](reads *parallel.ErrGroup, fact *Fact[T], read func() (T, error)) {
	reads.Go(func() error {
		fact.Value, fact.Err = read()
		if apierrors.IsForbidden(fact.Err) {
			return nil
		}
		return fact.Err
	})
}

func anyExists(ctx context.Context, read plan.Reader, refs ...plan.Ref) (bool, error) {
	read.Prefetch(ctx, refs...)
	for _, ref := range refs {
		if live, err := read.Get(ctx, ref); live != nil || err != nil {
			return live != nil, err
		}
	}
	return false, nil
}

func scrapeJobs(configMaps []*plan.Live, prefix string) []string {
	var jobs []string
	for _, configMap := range configMaps {
		if !strings.HasPrefix(configMap.GetName(), prefix) {
			continue
		}
		data, _ := configMap.Field("data").(plan.Body)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			if job := strings.TrimSpace(configMap.Text("data", key)); job != "" {
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}
