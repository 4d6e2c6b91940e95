package component

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/build"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/certs"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/sources/kkp/resources/input"
)

const (
	openShiftAPIServer = "openshift-apiserver"
	openShiftScheduler = "openshift-kube-scheduler"
	openShiftRegistry  = "openshift-image-registry"
)

func openShift(c *input.Cluster) objects {
	const registry = "image-registry." + openShiftRegistry + ".svc"
	all := slices.Concat(openShiftAPIs(c), openShiftNamespaces(), openShiftRBAC(), openShiftConfig(c), objects{
		build.Certificate(openShiftRegistry, "image-registry-tls", c.CA, certs.Server(registry, registry+".cluster.local"), servingLayout()),
		installConfig(c.Platform.Name),
		bootstrapPassword(c.CAUID),
	})
	if credentials := c.Platform.Credentials; credentials != nil {
		all = append(all, build.CopiedSecret(kubeSystem, credentials.Name, credentials.Data).Whole(".data"))
	}
	return all
}

// openShiftAPIs are served from the seed.
func openShiftAPIs(c *input.Cluster) objects {
	service := build.ServiceName{Namespace: openShiftAPIServer, Name: "api"}
	all := objects{build.ExternalService(service.Namespace, service.Name, c.SeedHost(openShiftAPIServer)).Whole(".spec.selector", ".spec.ports")}
	for group := range strings.FieldsSeq("apps authorization build image oauth project quota route security template user") {
		all = append(all, build.APIService(build.AggregatedAPI{
			Group: group + ".openshift.io", Version: "v1", GroupPriority: 9900, VersionPriority: 15, Service: service, CABundle: c.CA.PEM,
		}))
	}
	return all
}

func openShiftNamespaces() objects {
	namespace := func(name, categories string, firstID int) *build.Object {
		ids := fmt.Sprint(firstID, "/10000")
		return build.New(plan.Namespace, "", name, &struct{}{}).AddAnnotations(build.Labels{
			"openshift.io/node-selector":              "",
			"openshift.io/sa.scc.mcs":                 "s0:" + categories,
			"openshift.io/sa.scc.supplemental-groups": ids,
			"openshift.io/sa.scc.uid-range":           ids,
		})
	}
	runLevel := func(level string) build.Labels { return build.Labels{"openshift.io/run-level": level} }
	return objects{
		namespace(openShiftAPIServer, "c20,c15", 1000410000).AddLabels(runLevel("1")),
		namespace("openshift-controller-manager", "c17,c14", 1000300000).AddLabels(runLevel("0")),
		namespace(openShiftScheduler, "c19,c14", 1000370000).AddLabels(runLevel("0")),
		namespace("openshift-network-operator", "c19,c4", 1000350000).AddLabels(runLevel("0")),
		namespace(openShiftRegistry, "c17,c9", 1000290000),
		namespace("openshift-cloud-credential-operator", "c1,c0", 1000000000).
			AddLabels(runLevel("1")).AddLabels(build.Labels{"controller-tools.k8s.io": "1.0"}),
	}
}

func openShiftRBAC() objects {
	const election = "system:openshift:sa-leader-election-configmaps"
	return slices.Concat(
		administrator(clusterAdmin, "cluster-admin-serviceaccount"),
		// OpenShift itself creates this namespace.
		build.Grant("openshift-infra", machineControllerName, build.User(machineControllerName),
			build.Allow("get", "", "serviceaccounts", "node-bootstrapper"),
			build.Allow("get", "", "secrets")),
		objects{
			build.Role(openShiftScheduler, election, build.Allow("get create update", "", "configmaps")),
			build.RoleBinding(openShiftScheduler, machineControllerName, election, build.User("system:kube-scheduler")),
		})
}

// openShiftConfig is of kinds that are served only once the rest works.
func openShiftConfig(c *input.Cluster) objects {
	at := func(ref plan.Ref, value any) *build.Object {
		return build.New(ref.Kind, "", ref.Name, value).Optional()
	}
	platforms := map[string]string{"aws": "AWS", "azure": "Azure", "gce": "GCP", "openstack": "OpenStack", "vsphere": "VSphere"}

	type fields = map[string]string
	type withSpec struct {
		Spec fields `json:"spec"`
	}
	status := struct {
		Status fields `json:"status"`
	}{fields{"platform": cmp.Or(platforms[c.Platform.Name], "None")}}
	console := struct {
		GrantMethod  string   `json:"grantMethod"`
		RedirectURIs []string `json:"redirectURIs"`
	}{"auto", []string{c.Platform.ConsoleCallback}}

	return objects{
		at(input.Infrastructure, &withSpec{fields{}}),
		at(input.Infrastructure, &status).Status().Whole(".status"),
		at(input.ClusterVersion, &withSpec{fields{"clusterID": c.Namespace}}).Whole(".spec"),
		at(input.ConsoleClient, &console).Whole(".redirectURIs").Adjust(keepClientSecret).Masked(".secret"),
	}
}

func keepClientSecret(body plan.Body, live *plan.Live, mint plan.Minter) (err error) {
	if body["secret"] = live.Field("secret"); body["secret"] == nil {
		body["secret"], err = mint.Text(func() (string, error) { return newPassword(), nil })
	}
	return err
}

// installConfig adds to the installer's configuration what OpenShift's operators look for.
func installConfig(platform string) *build.Object {
	const key = "install-config"
	return build.ConfigMap(kubeSystem, "cluster-config-v1", nil).Adjust(func(body plan.Body, live *plan.Live, _ plan.Minter) error {
		completed, err := completeInstallConfig(live.Text("data", key), platform)
		if err != nil {
			return fmt.Errorf("key %s: %w", key, err)
		}
		build.Child(body, "data")[key] = completed
		return nil
	}).Masked(`.data["install-config"]`) // It holds the pull secret.
}

// completeInstallConfig returns a text that lacks nothing as it is spelt.
func completeInstallConfig(stored, platform string) (string, error) {
	var config plan.Body
	// This decoder keeps large integers exact. Its message is dropped, since it may quote a pull secret.
	if utiljson.Unmarshal([]byte(cmp.Or(stored, "{}")), &config) != nil || config == nil {
		return "", errors.New("not a JSON object")
	}
	complete := config["apiVersion"] != nil
	if !complete {
		config["apiVersion"] = "v1"
	}
	parent := config
	for _, field := range []string{"controlPlane", "platform", platform} {
		if _, present := parent[field]; !present {
			parent[field], complete = plan.Body{}, false
		}
		var isObject bool
		if parent, isObject = parent[field].(plan.Body); !isObject {
			return "", fmt.Errorf("field %q is not an object", field)
		}
	}
	if complete {
		return stored, nil
	}
	encoded, err := json.Marshal(config)
	return string(encoded), err
}
