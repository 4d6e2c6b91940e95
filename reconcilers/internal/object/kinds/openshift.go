package kinds

// openShift holds the kinds of OpenShift that look like ordinary ones and are not.
var openShift = family{
	kinds: map[groupKind]*Facts{
		// A Project is a view of a Namespace. Its labels cannot be written, a missing
		// one reads as forbidden, and deleting it deletes all that is in it.
		{"project.openshift.io", "Project"}: {
			Unsupported: "a Project is only a view of a Namespace, and cannot be kept in shape: write it as a Namespace",
			Contains:    AnyObjects,
			Recreation:  Recreation{HoldsData: always},
		},
		{"project.openshift.io", "ProjectRequest"}: {
			Unsupported: "a ProjectRequest is a request and not an object: write a Namespace",
		},
	},
}
