package crit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-usercluster/kubectl-usercluster/internal/parallel"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/providers/capi"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const (
	configCRD   = "critconfigs.bootstrap." + capi.Group
	templateCRD = "critconfigtemplates.bootstrap." + capi.Group
)

// A contract is what Crit's CRDs tell Cluster API. Crit shipped them for
// v1alpha3, and later versions find a provider by a label that they lack.
type contract struct {
	management plan.View
	// crds holds the metadata of those that exist.
	crds [2]*plan.Live
}

func readContract(ctx context.Context, management plan.View, api capi.Version) (*contract, error) {
	c := &contract{management: management}
	if api == capi.V1alpha3 {
		return c, nil
	}
	var reads parallel.ErrGroup
	for i, name := range []string{configCRD, templateCRD} {
		reads.Go(func() error {
			found, err := management.List(ctx, plan.Query{Kind: plan.CustomResourceDefinition, Name: name, MetadataOnly: true})
			if len(found) > 0 {
				c.crds[i] = found[0]
			}
			return err
		})
	}
	return c, reads.Wait()
}

func labelled(crd *plan.Live, api capi.Version) bool {
	return slices.Contains(strings.Split(crd.Text("metadata", "labels", capi.Group+"/"+string(api)), "_"), "v1alpha2")
}

// claims reports whether the CritConfig CRD is labelled for that contract.
func (c *contract) claims(api capi.Version) bool { return labelled(c.crds[0], api) }

// hasInitialization reports whether a CritConfig can hold v1beta2's done flag.
func (c *contract) hasInitialization(ctx context.Context) (bool, error) {
	root, err := c.management.Schema(ctx, configKind)
	return root.Field("status").Field("initialization") != nil, err
}

func (c *contract) warnings(ctx context.Context) []report.Warning {
	var warnings []report.Warning
	warn := func(format string, args ...any) {
		warnings = append(warnings, report.Warning{ID: "ContractLabelMissing", Level: report.LevelWarning, Message: fmt.Sprintf(format, args...)})
	}
	const label = capi.Group + "/" + string(capi.V1beta1) + "=v1alpha2"
	for _, crd := range c.crds {
		if crd != nil && !labelled(crd, capi.V1beta1) && !labelled(crd, capi.V1beta2) {
			warn("Cluster API cannot use the CRD until it is labelled: kubectl label crd %s %s", crd.GetName(), label)
		}
	}
	if c.claims(capi.V1beta2) {
		if has, err := c.hasInitialization(ctx); err == nil && !has {
			warn("the CRD %s claims the v1beta2 contract but has no status.initialization, so Machines wait for ever; replace that label with %s", configCRD, label)
		}
	}
	return warnings
}
