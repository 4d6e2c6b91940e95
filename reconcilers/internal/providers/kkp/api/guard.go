package api

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/report"
)

const reconciledCondition = "ClusterControllerReconciledSuccessfully"

// A Verdict is how far we know the KKP that writes a cluster's objects. KKP
// would undo at once a write made for another version.
type Verdict struct {
	// Release is the one that runs or, if its minor is unknown, the nearest known one.
	Release Release
	// Tag is that of the images that KKP puts into the user cluster. Only Guard sets it.
	Tag string
	// Upgrading, if set, says that the cluster waits for its turn in an upgrade.
	Upgrading string

	warnings []report.Warning
	refusal  string
	inexact  bool
}

// Apply adds the verdict to a plan for objects that KKP writes as fieldManager.
func (v Verdict) Apply(p *plan.Plan, fieldManager string) {
	p.Warnings = append(p.Warnings, v.warnings...)
	p.Hold = cmp.Or(p.Hold, plan.Refusal(v.refusal))
	if v.inexact {
		p.DeferTo = append(p.DeferTo, fieldManager)
	}
}

// Guard judges the KKP that writes inside the user cluster. controller is the
// usercluster-controller's Deployment as the Reader gave it; nil if absent.
func (t Target) Guard(ctx context.Context, read plan.Reader, controller *plan.Live) (Verdict, error) {
	manager, err := t.ReadSeedManager(ctx, read)
	if err != nil {
		return Verdict{}, err
	}
	tag := ControllerTag(controller)
	version := cmp.Or(t.Cluster.Status.Conditions[reconciledCondition].KubermaticVersion, manager.Version)
	if _, isRelease := parseRelease(tag); isRelease {
		version = tag
	}
	verdict := t.judge(version, manager, controller)
	// The tag is compiled in, and an image that a person named otherwise hides it.
	verdict.Tag = cmp.Or(manager.Tag, verdict.Release.String())
	if tag != "" && (tag == version || isCommitHash(tag)) {
		verdict.Tag = tag
	}
	if verdict.refusal == "" && manager.Version != "" {
		// A seed that we do not know may be about to change any of its clusters.
		if seed := t.GuardSeed(manager, controller); seed.refusal != "" {
			verdict.warnings, verdict.refusal = seed.warnings, seed.refusal
		}
	}
	return verdict, nil
}

// GuardSeed judges the KKP that writes the cluster's objects on the seed.
func (t Target) GuardSeed(manager *SeedManager, controller *plan.Live) Verdict {
	version := manager.Version
	if version == "" || isCommitHash(version) {
		version = cmp.Or(t.Cluster.Status.Conditions[reconciledCondition].KubermaticVersion, version)
	}
	verdict := t.judge(version, manager, controller)
	// The label outlives an image that was changed by hand.
	if _, isRelease := parseRelease(manager.Tag); isRelease && manager.Tag != version && verdict.refusal == "" {
		return t.judge(manager.Tag, manager, controller)
	}
	return verdict
}

func (t Target) judge(version string, manager *SeedManager, controller *plan.Live) Verdict {
	running, isRelease := parseRelease(version)
	known := nearestKnown(running)
	v := Verdict{Release: known, Upgrading: t.Cluster.Upgrading(manager, controller)}
	refuse := func(id, reason string) {
		v.warnings = append(v.warnings, report.Warning{ID: id, Message: reason})
		if !t.Options.IgnoreVersion && v.refusal == "" {
			v.refusal = reason + "; pass --ignore-version to repair all the same"
		}
	}
	if v.Upgrading != "" {
		refuse("Upgrading", v.Upgrading)
	}
	switch {
	case !isRelease || running.compareMinor(known) != 0:
		refuse("UnknownVersion", fmt.Sprintf("KKP %s is not a known version (%s), so objects are compared with those of %s",
			cmp.Or(version, "of no stated version"), knownVersions(), known))
	case known.Before(running):
		v.Release, v.inexact = running, true
		v.warnings = append(v.warnings, report.Warning{ID: "VersionSkew", Message: fmt.Sprintf(
			"KKP %s is compared with %s: a difference that KKP itself wrote is version skew, not drift", running, known)})
	default:
		v.Release = running
	}
	return v
}

// Upgrading says that KKP has yet to roll the cluster, or is empty. One whose
// image a person changed is not upgrading: KKP has reconciled it under its
// present version.
func (c *Cluster) Upgrading(manager *SeedManager, controller *plan.Live) string {
	if controller != nil && controller.Planned {
		controller = controller.Stored
	}
	condition, tag := c.Status.Conditions[reconciledCondition], ControllerTag(controller)
	from := condition.KubermaticVersion
	switch {
	case manager.Version == "":
		return ""
	case from != "" && from != manager.Version && !isCommitHash(manager.Version):
	case condition.Status == corev1.ConditionFalse && tag != "" && tag != manager.Tag:
		from = tag
	default:
		return ""
	}
	return fmt.Sprintf("the cluster waits for its upgrade from KKP %s to %s", from, manager.Version)
}

func knownVersions() string {
	known := KnownReleases()
	return fmt.Sprintf("%s to %s", steps[0].release, known[len(known)-1])
}
